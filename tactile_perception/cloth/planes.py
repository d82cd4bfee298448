"""What the cloth network is shown of a depth image."""

import math

import cv2
import numpy as np

from tactile_core.arrays import Array
from tactile_core.support import Support, along_rays
from tactile_perception.segmentation import planes
from tactile_perception.segmentation.planes import MULTIPLE_PX, Reduced

PLANES = planes.PLANES + 1
STRIDE = 4
# The channels of the output.
CORNER, OFFSET, CLOTH, BED = 0, slice(1, 3), 3, 4
_SHRINK = 0.6


def averaged(view: Reduced, shrink: float = _SHRINK) -> Reduced:
    """Smaller, by averaging: a layer of cloth is no thicker than the noise of one pixel."""
    old_px = view.depth_m.shape[::-1]
    width, height = (MULTIPLE_PX * math.ceil(side * shrink / MULTIPLE_PX - 0.3) for side in old_px)
    depth_m, measured = (
        cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA)
        for image in (view.depth_m, view.measured.astype(np.float32))
    )
    return Reduced(depth_m, measured > 0.5, view.camera.resized(old_px, (width, height)))


def cloth_planes(view: Reduced, support: Support | None) -> Array:
    """The segmenter's planes, and the height above the surroundings to a millimetre."""
    up, distance_m = (support.up, support.distance_m) if support else (np.array([0, 0, -1]), 1.0)
    heights_m = view.depth_m * along_rays(view.camera, view.depth_m.shape, up) + np.float32(
        distance_m
    )
    level = (view.measured & (np.abs(heights_m) < 0.03)).astype(np.float32)
    around_m = cv2.blur(heights_m * level, (21, 21)) / (cv2.blur(level, (21, 21)) + 0.01)
    return np.concatenate(
        [planes.input_planes(view, support), 2 * np.tanh((heights_m - around_m)[None] * 120)]
    )
