"""A captured frame, and the cropping that every camera source shares."""

from dataclasses import dataclass

import cv2
import numpy as np

from tactile_core.arrays import Array
from tactile_core.errors import TactileError
from tactile_core.images import decode_rgb, resized
from tactile_core.profiles import SensorProfile
from tactile_core.tearing import TearDetector

_REDUCED = {
    1: cv2.IMREAD_COLOR,
    2: cv2.IMREAD_REDUCED_COLOR_2,
    4: cv2.IMREAD_REDUCED_COLOR_4,
    8: cv2.IMREAD_REDUCED_COLOR_8,
}
_MAX_DAMAGED_RUN = 30


@dataclass(frozen=True)
class Frame:
    """One image, ready to publish."""

    rgb: Array
    captured_s: float  # on `time.monotonic()`
    source_s: float | None = None  # a recording's or a simulation's own time


class Darkroom:
    """Turns a camera's images into the profile's view, and withholds those unfit to use."""

    def __init__(self, profile: SensorProfile) -> None:
        self._profile = profile
        self.torn = 0
        self.restart()

    def restart(self) -> None:
        """Begin a new stream, whose first frames are dark."""
        self._warming = self._profile.warmup_frames
        self._tears = TearDetector()
        self._reduction = 1
        self._damaged_run = 0

    def from_jpeg(self, data: bytes | Array, captured_s: float) -> Frame | None:
        """Decode no larger than the view needs, which is several times faster."""
        try:
            # A decoder fills a cut-off JPEG with grey and reports nothing.
            if b"\xff\xd9" not in bytes(data).rstrip(b"\0")[-64:]:
                raise TactileError("A JPEG is cut short.")
            rgb = decode_rgb(data, _REDUCED[self._reduction])
        except TactileError:
            self.torn += 1
            self._damaged_run += 1
            if self._damaged_run > _MAX_DAMAGED_RUN:
                raise TactileError(
                    "The camera sends only damaged JPEGs. Check its cable."
                ) from None
            return None
        self._damaged_run = 0
        kept_px = np.sort(rgb.shape[:2]) * self._reduction * (1 - 2 * self._profile.crop)
        spare = min(kept_px / sorted(self._profile.image_px))
        self._reduction = max((n for n in _REDUCED if n <= spare), default=1)
        return self.from_rgb(rgb, captured_s)

    def from_rgb(self, rgb: Array, captured_s: float) -> Frame | None:
        """The view, unless the camera is still warming up or the frame is torn."""
        if self._warming:
            self._warming -= 1
            return None
        if self._tears.is_torn(rgb):
            self.torn += 1
            return None
        height, width = rgb.shape[:2]
        top, left = (int(side * self._profile.crop + 0.01) for side in (height, width))
        view = np.rot90(rgb[top : height - top, left : width - left], self._profile.quarter_turns)
        size_px = self._profile.image_px
        if (view.shape[0] - view.shape[1]) * (size_px[1] - size_px[0]) < 0:
            size_px = (size_px[1], size_px[0])  # a camera mounted the other way is not squashed
        return Frame(resized(np.ascontiguousarray(view), size_px), captured_s)
