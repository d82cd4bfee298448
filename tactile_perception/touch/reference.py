"""Finding and keeping the no-contact reference."""

from collections.abc import Callable

import cv2
import numpy as np

from tactile_core.arrays import Array
from tactile_core.images import resized
from tactile_perception.touch.views import COARSE_PX, FINE_PX

_STEADY_FRAMES = 8
_STEADY_LEVELS = 3.0  # mean change over those frames, which sensor noise stays under
_STEADY_PEAK_LEVELS = 14.0
_DARK_LEVELS = 8.0
_CLEAR_LOGIT = -1.0  # a frame must look this untouched to change a reference that exists
_FOLLOW_EVERY_S = 0.25
_LIGHT_TIME_CONSTANT_S = 5.0
_DETAIL_TIME_CONSTANT_S = 300.0  # long, so that the slowest press outruns it
_DOUBT_EVERY_S = 1.0
_DOUBT_MARGIN = 2.5


class Reference:
    """The gel at rest, in the fine and the coarse view. It changes only without contact."""

    def __init__(self) -> None:
        self.fine: Array | None = None  # float32
        self.fine_rgb: Array | None = None  # uint8
        self.coarse: Array | None = None  # uint8
        self.renewing = False
        self.generation = 0  # rises each time it is replaced outright
        self._steady: list[Array] = []
        self._followed_s = self._doubted_s = 0.0

    def set(self, fine: Array | None) -> None:
        """Replace it, or forget it."""
        self._store(None if fine is None else fine.astype(np.float32))
        self.renewing, self._steady = False, []
        self.generation += 1

    def _store(self, fine: Array | None) -> None:
        self.fine = fine
        self.fine_rgb = None if fine is None else cv2.convertScaleAbs(fine)
        self.coarse = None if self.fine_rgb is None else resized(self.fine_rgb, COARSE_PX)

    def renew(self) -> None:
        """Take the next steady frames, whatever they seem to show."""
        self.renewing, self._steady = True, []

    def observe(
        self,
        fine: Array,
        touch_logit: float,
        touching: bool,
        stamp_s: float,
        judge_alone: Callable[[Array], float],
    ) -> None:
        """Learn from a judged frame. `judge_alone` is a coarse view's touch logit without us."""
        if self.fine is None or self.coarse is None or self.renewing:
            self._collect(fine, self.renewing or touch_logit < 0)  # hysteresis would hold it off
        elif touching:
            self._followed_s = stamp_s
            if self._steady or not 0 <= stamp_s - self._doubted_s < _DOUBT_EVERY_S:
                # If something pressed unnoticed when we took it, its removal looks like a touch.
                self._doubted_s = stamp_s
                now = judge_alone(resized(fine, COARSE_PX))
                cleaner = now < 0 and now < judge_alone(self.coarse) - _DOUBT_MARGIN
                self._collect(fine, cleaner and _smoother(fine, self.fine))
        else:
            self._doubted_s, self._steady = stamp_s, []
            elapsed_s = stamp_s - self._followed_s
            if not 0 <= elapsed_s < _FOLLOW_EVERY_S:
                self._followed_s = stamp_s
                if touch_logit < _CLEAR_LOGIT and 0 < elapsed_s < 1 and _is_lit(fine):
                    self._store(_followed(self.fine, fine.astype(np.float32), elapsed_s))

    def _collect(self, fine: Array, acceptable: bool) -> None:
        if not acceptable or not _is_lit(fine):
            self._steady = []
            return
        if self._steady and not _alike(self._steady[0], fine):
            self._steady = []
        self._steady.append(fine.copy())
        if len(self._steady) == _STEADY_FRAMES:
            self.set(np.mean(self._steady, 0))


def _is_lit(fine: Array) -> bool:
    return max(cv2.mean(fine)) > _DARK_LEVELS


def _alike(first: Array, second: Array) -> bool:
    change = cv2.absdiff(*(cv2.blur(image, (5, 5)) for image in (first, second)))
    return bool(change.mean() < _STEADY_LEVELS and change.max() < _STEADY_PEAK_LEVELS)


def _smoother(frame: Array, reference: Array) -> bool:
    """Whether what differs between the two is relief in the reference, not in the frame."""
    now, then = (
        cv2.blur(light, (3, 3)) - cv2.blur(light, (21, 21))
        for light in (np.log(image.astype(np.float32) + 12) for image in (frame, reference))
    )
    difference = then - now
    return bool(np.vdot(difference, then) > 2 * abs(np.vdot(difference, now)))


def _followed(reference: Array, frame: Array, elapsed_s: float) -> Array:
    """Light follows quickly, on a grid too coarse to hold a dent; wear follows slowly."""
    now, then = (
        cv2.resize(image, (4, 3), interpolation=cv2.INTER_AREA) + 4 for image in (frame, reference)
    )
    gain = cv2.resize(1 + (now / then - 1) * (elapsed_s / _LIGHT_TIME_CONSTANT_S), FINE_PX)
    share = elapsed_s / _DETAIL_TIME_CONSTANT_S
    return cv2.addWeighted(reference * gain, 1 - share, frame, share, 0)
