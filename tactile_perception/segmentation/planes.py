"""What a segmentation network is shown of a depth image."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from tactile_core.arrays import Array
from tactile_core.depth import Intrinsics, filled_depth
from tactile_core.support import Support, along_rays

PLANES = 8
AREA_PX = 320 * 240
MULTIPLE_PX = 16
_FOCAL_PX = 290.0  # about that of the training views
_PLACE_UNIT_PX = 20.0


@dataclass(frozen=True)
class Reduced:
    """A depth image at the network's size."""

    depth_m: Array  # with no holes
    measured: Array
    camera: Intrinsics


def reduced(depth_m: Array, camera: Intrinsics, area_px: float = AREA_PX) -> Reduced | None:
    """Square pixels, about `area_px` of them, and more for a wide lens. None if all is missing."""
    height, width = depth_m.shape
    wide, high = width / camera.fx, height / camera.fy
    fitting_px = math.sqrt(area_px / (wide * high))
    usual_px = _FOCAL_PX * math.sqrt(area_px / AREA_PX)
    focal_px = fitting_px * min(max(0.85 * usual_px / fitting_px, 1), 1.5)
    sides = (np.array([wide, high]) * focal_px / MULTIPLE_PX).round().clip(2, 64) * MULTIPLE_PX
    return resampled(depth_m, camera, (int(sides[0]), int(sides[1])))


def resampled(depth_m: Array, camera: Intrinsics, size_px: tuple[int, int]) -> Reduced | None:
    """By picking pixels, since averaging would invent surfaces between near and far."""
    small_m = cv2.resize(depth_m, size_px, interpolation=cv2.INTER_NEAREST_EXACT)
    measured = small_m > 0
    if not measured.any():
        return None
    return Reduced(filled_depth(small_m), measured, camera.resized(depth_m.shape[::-1], size_px))


def input_planes(view: Reduced, support: Support | None) -> Array:
    """PLANESxHxW: slopes, steps, and the height above the table. None depends on the distance."""
    depth_m, camera, shape = view.depth_m, view.camera, view.depth_m.shape
    planes = np.empty((PLANES, *shape), np.float32)
    logs = np.log(depth_m)
    slope_x = cv2.Sobel(logs, -1, 1, 0, scale=camera.fx / 8)
    slope_y = cv2.Sobel(logs, -1, 0, 1, scale=camera.fy / 8)
    np.divide(1, np.sqrt(1 + slope_x * slope_x + slope_y * slope_y), out=planes[2])
    np.multiply(slope_x, planes[2], out=planes[0])
    np.multiply(slope_y, planes[2], out=planes[1])
    np.tanh((logs - cv2.blur(logs, (3, 3))) * np.float32(camera.fx), out=planes[3])
    planes[4] = view.measured * np.minimum(depth_m * np.float32(1 / (0.006 * camera.fx)) + 0.5, 2)
    planes[5:] = 0
    if support:
        up = support.up.astype(np.float32)
        rise = along_rays(camera, shape, up)
        height_m = depth_m * rise + np.float32(support.distance_m)
        np.tanh(height_m * 40, out=planes[5])
        np.clip(height_m * 8, -1.5, 3, out=planes[6])
        # The normal of a surface is (slope_x, slope_y, -1 - x slope_x - y slope_y).
        ray_x, ray_y = (along_rays(camera, shape, axis) for axis in np.eye(3)[:2])
        lean = planes[0] * (up[0] - up[2] * ray_x) + planes[1] * (up[1] - up[2] * ray_y)
        planes[7] = lean - up[2] * planes[2]
    return planes


def places(view: Reduced) -> Array:
    """3 x H/2 x W/2: where each output cell is, in units that are alike along all three axes."""
    logs = np.log(view.depth_m[::2, ::2]) * np.float32(view.camera.fx)
    y, x = 2 * np.indices(logs.shape, np.float32)
    return np.asarray(np.stack([x, y, logs]) / np.float32(_PLACE_UNIT_PX))
