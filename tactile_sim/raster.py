"""Depth images of triangle meshes, without a GPU or OpenGL."""

from collections.abc import Sequence

import numpy as np
from numba import njit

from tactile_core.arrays import Array
from tactile_core.depth import Intrinsics
from tactile_core.geometry import Pose, quaternion_from_matrix

_NEAR_M = 0.02


def looking_at(
    target_m: Array, distance_m: float, tilt_rad: float, heading_rad: float, roll_rad: float = 0.0
) -> Pose:
    """An optical frame aimed at a point, `tilt_rad` from straight down."""
    ahead = np.array([np.cos(heading_rad), np.sin(heading_rad), 0])
    forward = ahead * np.sin(tilt_rad) - (0, 0, np.cos(tilt_rad))
    right = np.array([ahead[1], -ahead[0], 0])
    level = quaternion_from_matrix(np.stack([right, np.cross(forward, right), forward], 1))
    return Pose(target_m - distance_m * forward, level).moved(np.zeros(3), forward * roll_rad)


def render(
    bodies: Sequence[Array], camera: Pose, lens: Intrinsics, size_px: tuple[int, int]
) -> tuple[Array, Array]:
    """Depth in metres (0 for nothing) and the index of the body seen (-1), from Nx3x3 triangles."""
    nearness = np.zeros(size_px[::-1], np.float32)
    seen = np.full(size_px[::-1], -1, np.int16)
    rotation = camera.rotation
    for index, triangles_m in enumerate(bodies):
        local = ((triangles_m.reshape(-1, 3) - camera.position_m) @ rotation).reshape(-1, 3, 3)
        _draw(local, index, lens.fx, lens.fy, lens.cx, lens.cy, nearness, seen)
    return np.divide(1, nearness, out=nearness, where=nearness > 0), seen


def coloured(
    depth_m: Array,
    seen: Array,
    lens: Intrinsics,
    colours: Array,
    light: Sequence[float] | Array = (0.4, 0.5, 0.77),
) -> Array:
    """Uint8 RGB of `render`'s result: a colour for each body, and `light` in the optical frame."""
    rgb = np.zeros((*seen.shape, 3), np.uint8)
    _shade(
        depth_m,
        seen,
        lens.fx,
        lens.cx,
        lens.cy,
        np.asarray(colours, float),
        np.asarray(light, float),
        rgb,
    )
    return rgb


@njit(cache=True, fastmath=True, error_model="numpy")
def _shade(
    depth_m: Array,
    seen: Array,
    focal_px: float,
    cx: float,
    cy: float,
    colours: Array,
    light: Array,
    rgb: Array,
) -> None:
    height, width = seen.shape
    for row in range(height):
        for column in range(width):
            body = seen[row, column]
            if body < 0:
                continue
            # Slopes are taken towards a neighbour on the same body, so outlines stay clean.
            across = 1 if column + 1 < width and seen[row, column + 1] == body else -1
            down = 1 if row + 1 < height and seen[row + 1, column] == body else -1
            here_m = depth_m[row, column]
            x = (here_m / max(depth_m[row, column + across], 1e-3) - 1) * across * focal_px
            y = (here_m / max(depth_m[row + down, column], 1e-3) - 1) * down * focal_px
            z = 1 - (x * (column - cx) + y * (row - cy)) / focal_px
            facing = (x * light[0] + y * light[1] + z * light[2]) / np.sqrt(x * x + y * y + z * z)
            for channel in range(3):
                rgb[row, column, channel] = min(
                    colours[body, channel] * (0.45 + 0.55 * max(facing, 0)), 255
                )


@njit(cache=True, fastmath=True, error_model="numpy")
def _draw(
    triangles: Array,
    index: int,
    fx: float,
    fy: float,
    cx: float,
    cy: float,
    nearness: Array,
    seen: Array,
) -> None:
    """Edge tests in homogeneous coordinates, so a triangle that passes the camera needs no cut."""
    height, width = nearness.shape
    edges = np.empty((3, 3))
    for corners in triangles:
        left, right, top, bottom, behind = 1e9, -1e9, 1e9, -1e9, 0
        for k in range(3):
            a, b, c = corners[(k + 1) % 3], corners[(k + 2) % 3], corners[k]
            edges[k, 0] = a[1] * b[2] - a[2] * b[1]
            edges[k, 1] = a[2] * b[0] - a[0] * b[2]
            edges[k, 2] = a[0] * b[1] - a[1] * b[0]
            if c[2] < _NEAR_M:
                behind += 1
                left, right, top, bottom = 0.0, 1e9, 0.0, 1e9
            else:
                u, v = fx * c[0] / c[2] + cx, fy * c[1] / c[2] + cy
                left, right, top, bottom = min(left, u), max(right, u), min(top, v), max(bottom, v)
        first = corners[0]
        volume = edges[0, 0] * first[0] + edges[0, 1] * first[1] + edges[0, 2] * first[2]
        if behind == 3 or abs(volume) < 1e-15:
            continue
        edges /= volume
        for row in range(int(max(top, 0) + 0.999), int(min(bottom, height - 1) + 1)):
            y = (row - cy) / fy
            low, high, slope, level = max(left, 0.0), min(right, width - 1.0), 0.0, 0.0
            for k in range(3):
                along, rest = edges[k, 0] / fx, edges[k, 1] * y + edges[k, 2]
                slope, level = slope + along, level + rest
                if along > 1e-12:
                    low = max(low, cx - rest / along - 1e-6)
                elif along < -1e-12:
                    high = min(high, cx - rest / along + 1e-6)
                elif rest < 0:
                    high = -1.0
            if low > high:
                continue
            for column in range(int(np.ceil(low)), int(high) + 1):
                inverse = slope * (column - cx) + level
                if nearness[row, column] < inverse < 1 / _NEAR_M:
                    nearness[row, column], seen[row, column] = inverse, index
