"""`tactile devices`: what is attached."""

from contextlib import suppress
from typing import Any

from serial.tools.list_ports import comports

from tactile_core.errors import TactileError
from tactile_drivers.gel.discovery import attached_cameras
from tactile_drivers.realsense.source import attached_realsenses


def attached_devices() -> list[dict[str, Any]]:
    """Cameras, RealSense cameras if their SDK is installed, and USB serial ports."""
    devices = [vars(camera) for camera in attached_cameras() if "RealSense" not in camera.name]
    with suppress(TactileError):
        devices += [
            {"name": name, "serial": serial} for serial, name in attached_realsenses().items()
        ]
    ports = (port for port in comports() if port.vid is not None)
    return devices + [
        {"path": p.device, "name": p.description, "serial": p.serial_number or ""} for p in ports
    ]
