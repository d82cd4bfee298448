"""Any USB video camera behind a gel, through V4L2."""

import os
import time
from typing import Any

import cv2

from tactile_core.errors import TactileError
from tactile_core.profiles import SensorProfile
from tactile_drivers.gel.discovery import Camera, find_camera
from tactile_drivers.gel.frames import Darkroom, Frame

_FIRST_RGB_FIRMWARE = 200


class UvcSource:
    """Finds the camera anew on each `open`, since a replug may move it."""

    def __init__(
        self, profile: SensorProfile, serial: str = "", device: str = "", led_level: int = 15
    ) -> None:
        self.name = serial or device or profile.device_name or "the camera"
        self.darkroom = Darkroom(profile)
        self._profile, self.serial, self._device = profile, serial, device
        self._led_level = led_level
        self._capture: Any = None
        self._streaming = False
        # Else a dead camera blocks each read for 10 s.
        os.environ.setdefault("OPENCV_VIDEOIO_V4L_SELECT_TIMEOUT", "2")

    def open(self) -> None:
        camera = find_camera(self.serial, self._device, self._profile.device_name)
        self.serial = camera.serial  # after an unplug, another finger must not stand in
        self.name = camera.serial or camera.path
        if not os.access(camera.path, os.R_OK | os.W_OK):
            raise TactileError(f"No permission for {camera.path}. Join the group `video`.")
        self._connect(camera)
        self._check_mode()
        self._streaming = False
        self.darkroom.restart()

    def _connect(self, camera: Camera) -> None:
        self._capture = capture = cv2.VideoCapture(camera.path, cv2.CAP_V4L2)
        if not capture.isOpened():
            raise TactileError(f"Cannot open {camera.path}. Close other programs that use it.")
        profile = self._profile
        if profile.pixel_format != "auto":
            capture.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*profile.pixel_format.upper()))
        if all(profile.capture_px):  # before the rate, since a new size resets it
            capture.set(cv2.CAP_PROP_FRAME_WIDTH, profile.capture_px[0])
            capture.set(cv2.CAP_PROP_FRAME_HEIGHT, profile.capture_px[1])
        if profile.capture_fps:
            capture.set(cv2.CAP_PROP_FPS, profile.capture_fps)
        if profile.pixel_format == "mjpg":
            capture.set(cv2.CAP_PROP_CONVERT_RGB, 0)
        self._light(camera)

    def _light(self, camera: Camera) -> None:
        """A DIGIT's LEDs hang on its zoom control: three 4-bit levels, or one byte before 2.00."""
        if self._profile.led_control == "digit":
            old = camera.firmware.isdigit() and int(camera.firmware) < _FIRST_RGB_FIRMWARE
            self._capture.set(cv2.CAP_PROP_ZOOM, self._led_level * (0x11 if old else 0x111))

    def _check_mode(self) -> None:
        """Cameras report success for modes that they ignore."""
        size_px = [
            self._capture.get(p) for p in (cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT)
        ]
        asked_px = self._profile.capture_px
        if all(asked_px) and tuple(size_px) != asked_px:
            raise TactileError(
                f"{self.name} gives {size_px[0]:.0f}x{size_px[1]:.0f}, not the {asked_px[0]:.0f}x"
                f"{asked_px[1]:.0f} asked for. Check `profile` and `stream`."
            )

    def read(self) -> Frame | None:
        got, image = self._capture.read()
        now_s = time.monotonic()
        if not got and self._streaming:
            raise TactileError(f"{self.name} was unplugged or hangs. Check its cable.")
        if not got:
            raise TactileError(
                f"{self.name} opens but sends nothing. If other cameras share its USB 2 bus, move "
                "it to another controller (a hub adds no bandwidth); else replug it."
            )
        self._streaming = True
        # The kernel stamps each buffer on the monotonic clock as it is captured.
        captured_s = self._capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
        if not 0 <= now_s - captured_s < 1:
            captured_s = now_s
        if image.ndim < 3:
            return self.darkroom.from_jpeg(image.ravel(), captured_s)
        return self.darkroom.from_rgb(cv2.cvtColor(image, cv2.COLOR_BGR2RGB), captured_s)

    def close(self) -> None:
        if self._capture is not None:
            self._capture.release()
            self._capture = None
