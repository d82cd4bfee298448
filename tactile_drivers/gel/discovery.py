"""Which cameras are attached, from Linux's sysfs."""

import re
from dataclasses import dataclass
from pathlib import Path

from tactile_core.calibrations import plain_serial
from tactile_core.errors import TactileError

SYSFS = Path("/sys/class/video4linux")
DEV = Path("/dev")
_PROFILE_BY_USB_ID = {"2833:0209": "digit", "0c45:636d": "gelsight_mini"}
_MINI_SERIAL = re.compile(r"\b[A-Z0-9]{4}-[A-Z0-9]{4}\b")


@dataclass(frozen=True)
class Camera:
    """One attached camera."""

    path: str
    name: str
    serial: str
    profile: str  # the shipped profile that fits it, or empty
    firmware: str


def _attribute(path: Path) -> str:
    try:
        return path.read_text(errors="replace").strip()
    except OSError:
        return ""


def attached_cameras() -> list[Camera]:
    """Each camera once: a UVC device's second node carries metadata only."""
    cameras = []
    for node in sorted(SYSFS.glob("video*"), key=lambda path: (len(path.name), path.name)):
        if _attribute(node / "index") != "0":
            continue
        usb = (node / "device").resolve().parent
        # The node's own name is cut at 31 characters, in the middle of a Mini's serial.
        name = _attribute(usb / "product") or _attribute(node / "name")
        printed = _MINI_SERIAL.search(name) if "GelSight" in name else None
        usb_id = f"{_attribute(usb / 'idVendor')}:{_attribute(usb / 'idProduct')}"
        cameras.append(
            Camera(
                str(DEV / node.name),
                name,
                printed[0] if printed else _attribute(usb / "serial"),
                _PROFILE_BY_USB_ID.get(usb_id, ""),
                _attribute(usb / "bcdDevice"),
            )
        )
    return cameras


def find_camera(serial: str, device: str, name_part: str) -> Camera:
    """The one camera meant. It never guesses between several, nor opens an unnamed webcam."""
    cameras = attached_cameras()
    if device:
        path = str(Path(device).resolve())
        wanted, found = f"at {device}", [camera for camera in cameras if camera.path == path]
    elif name_part or serial:
        wanted = f"named '{name_part}'"
        found = [camera for camera in cameras if serial or name_part.lower() in camera.name.lower()]
    else:
        raise TactileError(
            "This profile names no camera. Set `serial` or `device`; `tactile devices` lists both."
        )
    if serial:
        wanted = f"with serial {serial}" + (f" at {device}" if device else "")
        found = [camera for camera in found if plain_serial(camera.serial) == plain_serial(serial)]
    if len(found) == 1:
        return found[0]
    seen = ", ".join(f"{c.name} {c.serial} at {c.path}" for c in found or cameras) or "none"
    if found:
        raise TactileError(f"Several cameras are {wanted}: {seen}. Set `serial` or `device`.")
    raise TactileError(
        f"No camera {wanted} is attached (attached: {seen}). Plug it in, or see `tactile devices`."
    )
