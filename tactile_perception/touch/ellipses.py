"""From a map of contact logits to ellipses in the input image."""

import math

import cv2
import numpy as np

from tactile_core.arrays import Array
from tactile_perception.touch.results import ContactEllipse
from tactile_perception.touch.views import FINE_PX

_SMALLEST_FINE_PX = 12  # beside a larger contact; about a fifth of a square millimetre


def contact_ellipses(
    logits: Array, shape: tuple[int, ...], m_per_px: float
) -> tuple[ContactEllipse, ...]:
    """One ellipse per patch of positive logits, largest first. `logits` is a landscape view."""
    inside = (cv2.resize(logits, FINE_PX) > 0).view(np.uint8)
    if shape[0] > shape[1]:
        inside = cv2.transpose(inside)
    outlines = cv2.findContours(inside, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    patches = []
    for outline in outlines:
        left, top, width, height = cv2.boundingRect(outline)
        patch = inside[top : top + height, left : left + width]
        if len(outlines) > 1:
            patch = patch & cv2.fillPoly(
                np.zeros_like(patch), [outline], (255,), offset=(-left, -top)
            )
        patches.append((cv2.moments(patch, True), left, top))
    patches.sort(key=lambda patch: -patch[0]["m00"])
    scale = (shape[1] / inside.shape[1], shape[0] / inside.shape[0])
    return tuple(
        _ellipse(moments, (left, top), scale, shape, m_per_px)
        for rank, (moments, left, top) in enumerate(patches)
        if rank == 0 or moments["m00"] >= _SMALLEST_FINE_PX
    )


def _ellipse(
    moments: dict[str, float],
    corner: tuple[int, int],
    scale: tuple[float, float],
    shape: tuple[int, ...],
    m_per_px: float,
) -> ContactEllipse:
    count = moments["m00"]
    x_px = (moments["m10"] / count + corner[0] + 0.5) * scale[0] - 0.5
    y_px = (moments["m01"] / count + corner[1] + 0.5) * scale[1] - 0.5
    # A pixel is a square, whose own variance is 1/12.
    xx = (moments["mu20"] / count + 1 / 12) * scale[0] ** 2
    yy = (moments["mu02"] / count + 1 / 12) * scale[1] ** 2
    xy = moments["mu11"] / count * scale[0] * scale[1]
    return ellipse_of((x_px, y_px), (xx, yy, xy), count * scale[0] * scale[1], shape, m_per_px)


def ellipse_of(
    center_px: tuple[float, ...],
    variances: tuple[float, float, float],
    area_px: float,
    shape: tuple[int, ...],
    m_per_px: float,
) -> ContactEllipse:
    """From a centroid and the xx, yy and xy moments, in an image of this shape."""
    (x_px, y_px), (xx, yy, xy) = center_px, variances
    spread = math.hypot(xx - yy, 2 * xy)
    major_px, minor_px = math.sqrt(2 * (xx + yy + spread)), math.sqrt(2 * (xx + yy - spread))
    return ContactEllipse(
        center_px=(x_px, y_px),
        semi_major_px=major_px,
        semi_minor_px=minor_px,
        angle_rad=0.5 * math.atan2(2 * xy, xx - yy),
        area_px=area_px,
        center_m=((x_px - (shape[1] - 1) / 2) * m_per_px, (y_px - (shape[0] - 1) / 2) * m_per_px),
        semi_major_m=major_px * m_per_px,
        semi_minor_m=minor_px * m_per_px,
        area_m2=area_px * m_per_px**2,
    )
