"""Cameras emulated at sysfs, udev and cv2.VideoCapture. As a script, it is `tactile` with two."""

import shutil
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from support import gel

from tactile_drivers.gel import discovery
from tactile_sim.gel.indenters import ball
from tactile_sim.gel.sensor import Load
from tactile_tools.cli import main

VIEW = gel().frame(None)
WIDTH = cv2.CAP_PROP_FRAME_WIDTH
HEIGHT = cv2.CAP_PROP_FRAME_HEIGHT
FPS = cv2.CAP_PROP_FPS
ZOOM = cv2.CAP_PROP_ZOOM


class Bus:
    """USB cameras that can be plugged, unplugged and made to misbehave."""

    def __init__(self, root):
        self.root, self.units, self.count = root, {}, 0
        (root / "dev").mkdir()

    def plug(self, serial, product="DIGIT", usb_id=("2833", "0209"), firmware="0200", jpeg=None):
        unit = SimpleNamespace(serial=serial, firmware=firmware, jpeg=jpeg, fault=None, nodes=[])
        unit.view = lambda count: VIEW
        unit.settings = {WIDTH: 3280, HEIGHT: 2464} if jpeg else {WIDTH: 640, HEIGHT: 480}
        usb = self.root / f"usb{self.count}"
        (usb / "1.0").mkdir(parents=True)
        names = ("serial", "product", "idVendor", "idProduct", "bcdDevice")
        for name, value in zip(names, (serial, product, *usb_id, firmware), strict=True):
            (usb / name).write_text(f"{value}\n")
        for index in (1, 0):  # the metadata node comes first, to catch a driver that takes it
            node = self.root / "class" / f"video{self.count}"
            node.mkdir(parents=True)
            (node / "index").write_text(f"{index}\n")
            (node / "device").symlink_to(usb / "1.0")
            (self.root / "dev" / node.name).touch()
            unit.nodes.append(str(self.root / "dev" / node.name))
            self.count += 1
        self.units[unit.nodes[1]] = unit
        return unit

    def unplug(self, unit):
        unit.fault = "gone"
        del self.units[unit.nodes[1]]
        for node in unit.nodes:
            shutil.rmtree(self.root / "class" / node.rpartition("/")[2])

    def install(self, patch):
        patch.setattr(discovery, "SYSFS", self.root / "class")
        patch.setattr(discovery, "DEV", self.root / "dev")
        patch.setattr(cv2, "VideoCapture", lambda path, *_: Capture(self.units.get(path)))
        patch.setattr("pyudev.Context", lambda: self)
        return self

    def list_devices(self, **_):
        return [
            {"DEVNAME": node, "ID_VENDOR": "Facebook", "ID_MODEL": "DIGIT"}
            | {"ID_REVISION": unit.firmware, "ID_SERIAL_SHORT": unit.serial}
            for unit in self.units.values()
            for node in unit.nodes
        ]


class Capture:
    def __init__(self, unit):
        self.unit, self.count = unit, 0

    def isOpened(self):
        return self.unit is not None

    def set(self, key, value):
        if key in (WIDTH, HEIGHT):
            if self.unit.jpeg:
                return True  # a Mini has one mode, and says nothing
            self.unit.settings[FPS] = 60
        self.unit.settings[key] = value
        return True

    def get(self, key):
        return (
            1e3 * (time.monotonic() - 0.02)
            if key == cv2.CAP_PROP_POS_MSEC
            else self.unit.settings[key]
        )

    def read(self):
        time.sleep(0.005)
        self.count += 1
        while self.unit.fault == "hang":
            time.sleep(0.01)
        if self.unit.fault == "gone":
            return False, None
        if self.unit.jpeg:
            assert self.unit.settings[cv2.CAP_PROP_CONVERT_RGB] == 0
            return True, np.frombuffer(self.unit.jpeg, np.uint8)[None]
        bgr = cv2.resize(
            self.unit.view(self.count)[..., ::-1], (int(self.get(WIDTH)), int(self.get(HEIGHT)))
        )
        if self.unit.fault == "tear" and self.count % 3 == 0:
            return True, np.roll(bgr, 90, 1)
        return True, bgr // 8 if self.count < 20 else bgr

    def release(self):
        self.unit = None


if __name__ == "__main__":
    presses = [gel().frame(Load(ball(0.004), 8e-4, x_m, 0.002)) for x_m in (-0.004, 0, 0.004)]
    with TemporaryDirectory() as folder:
        bus = Bus(Path(folder)).install(pytest.MonkeyPatch())
        # The first is pressed now and then, and the second while `collect` asks for it.
        bus.plug("D20001").view = lambda n: (
            presses[n // 50 % 3] if n > 200 and n % 50 < 25 else VIEW
        )
        own = bus.plug("MY001", "USB Camera", ("1234", "5678"))
        own.view = lambda n: presses[n // 50 % 3] if Path("examples/touch").exists() else VIEW
        raise SystemExit(main())
