"""The upright, reduced view in which shape and shear are measured."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from tactile_core.arrays import Array
from tactile_core.images import LOG_LEVELS, resized
from tactile_core.profiles import SensorProfile
from tactile_perception.touch.views import FINE_PX

_HALO_KERNEL = np.ones((3, 3), np.uint8)
_DOT_KERNEL = np.ones((13, 13), np.uint8)


@dataclass(frozen=True)
class Grid:
    """Square pixels in the frame's own orientation, about as many as the fine view has."""

    size_px: tuple[int, int]
    m_per_px: float
    skirt_px: float  # how far beyond a contact shading is read as slope

    @classmethod
    def of(cls, shape: tuple[int, ...], profile: SensorProfile) -> "Grid":
        """The grid for frames of this shape."""
        shrink = (shape[0] * shape[1] / (FINE_PX[0] * FINE_PX[1])) ** 0.5
        size_px = (max(round(shape[1] / shrink), 8), max(round(shape[0] / shrink), 8))
        m_per_px = profile.scale_m_per_px(size_px)
        return cls(size_px, m_per_px, profile.skirt_m / m_per_px)

    def upright(self, view: Array) -> Array:
        """A landscape view of the frame on this grid."""
        portrait = self.size_px[1] > self.size_px[0]
        return resized(cv2.transpose(view) if portrait else view, self.size_px)


class View:
    """A frame on the grid, with what several measurements need of it computed once."""

    def __init__(self, fine: Array, grid: Grid) -> None:
        self.fine, self._rgb = fine, grid.upright(fine)

    @cached_property
    def light(self) -> Array:
        """Log brightness."""
        return cv2.LUT(self._rgb, LOG_LEVELS)

    @cached_property
    def darkness(self) -> Array:
        """uint8: above 0 on the dots."""
        grey = cv2.cvtColor(self._rgb, cv2.COLOR_RGB2GRAY)
        return cv2.addWeighted(
            cv2.morphologyEx(grey, cv2.MORPH_CLOSE, _DOT_KERNEL), 0.72, grey, -1, -3
        )


def shading_change(frame: View, reference: View, free: Array, dotted: bool) -> Array:
    """Log brightness against the reference, less the exposure change seen where `free` is set."""
    change = frame.light - reference.light
    if dotted:  # what a dot hides, now or at rest, is filled in from around it
        hidden = cv2.dilate(frame.darkness | reference.darkness, _HALO_KERNEL)
        seen = cv2.cvtColor(change, cv2.COLOR_RGB2RGBA)  # whose fourth channel, 1, counts pixels
        half = cv2.resize(
            cv2.bitwise_and(seen, seen, mask=(hidden == 0).view(np.uint8)), None, fx=0.5, fy=0.5
        )
        sums = cv2.blur(half, (5, 5))
        counts = cv2.cvtColor(sums[..., 3] + 1e-6, cv2.COLOR_GRAY2RGB)
        around = cv2.resize(cv2.cvtColor(sums, cv2.COLOR_RGBA2RGB) / counts, hidden.shape[::-1])
        cv2.copyTo(around, hidden, change)
    return cv2.subtract(change, cv2.mean(change, free))


def dot_centres(frame: View) -> Array:
    """Nx2: x and y of each small dark spot, to a fraction of a pixel."""
    darkness = frame.darkness
    count, labels = cv2.connectedComponents(darkness, connectivity=4)
    at = np.flatnonzero(darkness > 0)
    label, weight = labels.ravel()[at], darkness.ravel()[at].astype(float)
    y, x = np.divmod(at, darkness.shape[1])
    area, mass, sum_x, sum_y = (
        np.bincount(label, w, count)[1:] for w in (None, weight, weight * x, weight * y)
    )
    dot = area <= _DOT_KERNEL.size
    return np.stack([sum_x[dot] / mass[dot], sum_y[dot] / mass[dot]], 1)
