"""A RealSense camera, or one of its SDK's recordings."""

import time
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from tactile_core.arrays import Array
from tactile_core.depth import Intrinsics
from tactile_core.errors import TactileError
from tactile_drivers.pacing import DeviceClock

_TIMEOUT_MS = 1500


@dataclass(frozen=True)
class RgbdFrame:
    """Depth aligned to colour, so both have the colour camera's intrinsics."""

    depth_m: Array
    rgb: Array
    camera: Intrinsics
    captured_s: float  # on `time.monotonic()`


def sdk() -> Any:
    """pyrealsense2."""
    try:
        return import_module("pyrealsense2")
    except ImportError as error:
        raise TactileError(
            f"Cannot load pyrealsense2 ({error}). Install the `realsense` extra."
        ) from None


def attached_realsenses() -> dict[str, str]:
    """Each camera's model, by serial."""
    info = sdk().camera_info
    return {
        d.get_info(info.serial_number): d.get_info(info.name)
        for d in sdk().context().query_devices()
    }


class RealSenseSource:
    """Looks for the camera anew on each `open`."""

    def __init__(
        self, serial: str, size_px: tuple[int, int], fps: int, recording: str = ""
    ) -> None:
        self._rs = sdk()
        if recording and not Path(recording).is_file():
            raise TactileError(
                f"{recording} does not exist. Give a recording made by the RealSense SDK."
            )
        self.name = recording or serial or "a RealSense"
        self._serial, self._mode, self._recording = serial, (size_px, fps), recording
        self._pipeline: Any = None

    def open(self) -> None:
        rs, config = self._rs, self._rs.config()
        if self._recording:
            config.enable_device_from_file(self._recording, repeat_playback=False)
        else:
            self.name = self._serial = self._find()  # after an unplug, no other camera stands in
            config.enable_device(self._serial)
            config.enable_stream(rs.stream.depth, *self._mode[0], rs.format.z16, self._mode[1])
            config.enable_stream(rs.stream.color, *self._mode[0], rs.format.rgb8, self._mode[1])
        pipeline = rs.pipeline()
        try:
            pipeline.start(config)
        except RuntimeError as error:
            raise TactileError(
                f"Cannot start {self.name} ({error}). Check `size_px` and `fps`, and use a USB "
                "3 port."
            ) from None
        self._pipeline = pipeline
        self._align = rs.align(rs.stream.color)
        self._clock = DeviceClock()

    def _find(self) -> str:
        serials = list(attached_realsenses())
        found = [serial for serial in serials if self._serial in ("", serial)]
        if len(found) != 1:
            cause = "Several are attached: set `serial`" if found else f"Cannot find {self.name}"
            raise TactileError(
                f"{cause} (attached: {', '.join(serials) or 'none'}). See `tactile devices`."
            )
        return found[0]

    def read(self) -> RgbdFrame | None:
        rs = self._rs
        got, frames = self._pipeline.try_wait_for_frames(_TIMEOUT_MS)
        if not got:
            if self._recording:
                raise EOFError
            raise TactileError(f"{self.name} was unplugged or hangs. Check its cable.")
        if not (frames.get_depth_frame() and frames.get_color_frame()):
            return None
        captured_s = self._captured_s(frames.get_depth_frame())
        metres_per_unit = frames.get_depth_frame().get_units()  # a D405's is not a D435's
        aligned = self._align.process(frames)
        colour = aligned.get_color_frame()
        if colour.profile.format() not in (rs.format.rgb8, rs.format.bgr8):
            raise TactileError(
                f"{self.name} has {colour.profile.format()} colour. Record it as rgb8."
            )
        lens = colour.profile.as_video_stream_profile().get_intrinsics()
        # Both are copied, since the SDK has only a few frames to lend.
        pixels = np.asarray(colour.get_data())
        rgb = np.array(pixels if colour.profile.format() == rs.format.rgb8 else pixels[..., ::-1])
        depth_m = np.asarray(aligned.get_depth_frame().get_data()) * np.float32(metres_per_unit)
        camera = Intrinsics(lens.fx, lens.fy, lens.ppx, lens.ppy, (lens.width, lens.height))
        return RgbdFrame(depth_m, rgb, camera, captured_s)

    def _captured_s(self, frame: Any) -> float:
        stamp_s, now_s = frame.get_timestamp() / 1000, time.monotonic()
        on_our_clock = (
            frame.get_frame_timestamp_domain() != self._rs.timestamp_domain.hardware_clock
        )
        age_s = time.time() - stamp_s
        # Global time can be wild while it settles, and a recording's is long past.
        return (
            now_s - age_s if on_our_clock and 0 <= age_s < 1 else self._clock.local(stamp_s, now_s)
        )

    def close(self) -> None:
        pipeline, self._pipeline = self._pipeline, None
        if pipeline is not None:
            with suppress(RuntimeError):  # it is gone already
                pipeline.stop()
