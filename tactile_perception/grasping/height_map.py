"""The scene as seen straight from above its table, at one metric scale for every camera."""

import math
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from tactile_core.arrays import Array
from tactile_core.depth import Intrinsics
from tactile_core.geometry import Pose
from tactile_core.jaws import CELL_M, UNMEASURED_M
from tactile_core.support import along_rays

PLANES = 5
_CEILING_M = 0.5  # how far above the table pixels are looked for
_SAMPLES_PER_CELL = 1.5  # along each axis
_MAX_SAMPLES = 1_500_000
_SQUARE = np.ones((3, 3), np.uint8)


@dataclass(frozen=True)
class HeightMap:
    """Cell (x, y) is centred at (x, y, 0) * CELL_M * `scale` in `frame`.

    Heights are divided by `scale` too, so that a large gripper sees a world of the usual size.
    """

    heights_m: Array  # the highest reading in each cell, or minus infinity
    frame: Pose  # in the optical frame
    scale: float = 1.0

    @classmethod
    def of(
        cls,
        depth_m: Array,
        camera: Intrinsics,
        frame: Pose,
        size: tuple[int, int],
        scale: float = 1.0,
    ) -> "HeightMap":
        """Project a depth image onto `size` cells."""
        heights_m = np.full(size[0] * size[1], -np.inf, np.float32)
        if window := _window(depth_m, camera, frame, np.multiply(size, CELL_M * scale), scale):
            depth_m, camera = window
            axes, origin = frame.rotation.T / scale, frame.inverse().position_m / scale
            x, y, z = (
                depth_m * along_rays(camera, depth_m.shape, axis / unit)
                + np.float32(start / unit + half)
                for axis, start, unit, half in zip(
                    axes, origin, (CELL_M, CELL_M, 1), (0.5, 0.5, 0), strict=True
                )
            )
            inside = (depth_m > 0) & (x >= 0) & (x < size[0]) & (y >= 0) & (y < size[1])
            cells = y[inside].astype(np.int32) * size[0] + x[inside].astype(np.int32)
            np.maximum.at(heights_m, cells, z[inside])
        return cls(heights_m.reshape(size[::-1]), frame, scale)

    def cells(self, points_m: Array) -> Array:
        """Points of the optical frame as x and y in cells, and a height."""
        return np.asarray(
            self.frame.inverse().apply(points_m) / (np.array([CELL_M, CELL_M, 1]) * self.scale)
        )

    def points_m(self, cells: Array, heights_m: Array) -> Array:
        """The inverse of `cells`."""
        return self.frame.apply(np.column_stack([cells * CELL_M, heights_m]) * self.scale)

    @cached_property
    def measured(self) -> Array:
        """Which cells have a reading."""
        return np.asarray(self.heights_m > -np.inf)

    @cached_property
    def tops_m(self) -> Array:
        """The highest reading in or beside each cell."""
        return np.asarray(cv2.dilate(np.maximum(self.heights_m, 0), _SQUARE))

    @cached_property
    def filled_m(self) -> Array:
        """Heights with narrow gaps bridged, and the table where nothing was seen."""
        heights_m = np.maximum(self.heights_m, -0.02)
        bridged_m = np.maximum(cv2.morphologyEx(heights_m, cv2.MORPH_CLOSE, _SQUARE), 0)
        return np.where(self.measured, heights_m, bridged_m)

    def obstacles_m(self, flat: Array) -> Array:
        """What a finger must clear: `flat` cells are the table, and unseen ones are walls."""
        # Pinholes between samples are no wider than a cell or two.
        seen = cv2.morphologyEx(self.measured.view(np.uint8), cv2.MORPH_CLOSE, _SQUARE) > 0
        heights_m = np.where(self.measured, self.filled_m * ~flat, self.tops_m)
        return np.where(seen, heights_m, np.float32(UNMEASURED_M))

    def planes(self) -> Array:
        """PLANESxHxW, for the fully convolutional network."""
        heights_m = self.filled_m
        fine, wide = (heights_m - cv2.blur(heights_m, (side, side)) for side in (3, 11))
        planes = [heights_m * 15, heights_m * 60, fine * 200, wide * 50, self.measured]
        stacked = np.array(planes, np.float32)
        np.tanh(stacked[1:4], out=stacked[1:4])
        return np.asarray(np.minimum(stacked, 5))

    def crops(self, cells: Array, angles_rad: Array, tips_m: Array, side: int = 32) -> Array:
        """Nx2xSxS: around each grasp, closing along x, heights above its fingertips and gaps."""
        across = np.arange(side, dtype=np.float32) - (side - 1) / 2
        turns = np.exp(1j * angles_rad).astype(np.complex64)[:, None, None]
        where = (cells @ (1, 1j)).astype(np.complex64)[:, None, None] + turns * (
            across + 1j * across[:, None]
        )
        both = np.dstack([self.filled_m, self.measured.astype(np.float32)])
        grid = where.view(np.float32).reshape(len(cells), -1, 2)
        crops = cv2.remap(both, grid, None, cv2.INTER_LINEAR).reshape(-1, side, side, 2)
        crops[..., 0] = np.clip((crops[..., 0] - tips_m[:, None, None]) * 50, -2, 4)
        return np.ascontiguousarray(crops.transpose(0, 3, 1, 2))


def _window(
    depth_m: Array, camera: Intrinsics, frame: Pose, size_m: Array, scale: float
) -> tuple[Array, Intrinsics] | None:
    """The pixels that can fall on the map, resampled to a few for each cell."""
    ceiling_m = min(_CEILING_M * scale, 0.35 * frame.inverse().position_m[2])
    box_m = frame.apply(np.indices((2, 2, 2)).reshape(3, -1).T * (*size_m, ceiling_m))
    middle_m = max(box_m[::2, 2].mean(), 0.1)
    box_m[:, 2] = np.maximum(box_m[:, 2], 0.01)
    corners_px = camera.pixels(box_m)
    left, top = np.clip(corners_px.min(0), 0, depth_m.shape[::-1]).astype(int)
    right, bottom = np.clip(corners_px.max(0) + 1, 0, depth_m.shape[::-1]).astype(int)
    if right <= left or bottom <= top:
        return None
    old_px = (right - left, bottom - top)
    # A slanted table is sampled more thinly.
    slant = max(abs(frame.rotation[2, 2]), 0.5)
    zoom = _SAMPLES_PER_CELL * middle_m / (camera.fx * CELL_M * scale * math.sqrt(slant))
    zoom = min(zoom, math.sqrt(_MAX_SAMPLES / math.prod(old_px)))
    new_px = (math.ceil(old_px[0] * zoom), math.ceil(old_px[1] * zoom))
    lens = Intrinsics(camera.fx, camera.fy, camera.cx - left, camera.cy - top).resized(
        old_px, new_px
    )
    return cv2.resize(
        depth_m[top:bottom, left:right], new_px, interpolation=cv2.INTER_NEAREST_EXACT
    ), lens
