"""One depth image made ready for grasping: the table, the objects on it, and where jaws fit."""

import math
from dataclasses import dataclass, fields, replace
from typing import Self

import cv2
import numpy as np

from tactile_core.arrays import Array
from tactile_core.depth import Intrinsics
from tactile_core.geometry import Pose, quaternion_from_euler
from tactile_core.jaws import ANGLES_RAD, CELL_M, Gripper, heights_at, place_jaws
from tactile_core.support import Support, find_support
from tactile_perception.grasping.height_map import HeightMap
from tactile_perception.grasping.results import CENTRE_ABOVE_TIPS_M, Grasp
from tactile_perception.segmentation.segmenter import Cells

_TRAINED_WIDTHS_M = (0.05, 0.1)  # the world is scaled for a gripper outside these
_MAX_CELLS = 320
_MAX_TABLE_NOISE_M = 0.006
_SURROUNDINGS_M = 0.024  # that the networks need beyond the open fingers' inner faces


@dataclass(frozen=True)
class Candidates:
    """N grasps on the height map."""

    cells: Array
    angle_rad: Array
    reach_m: Array
    logit: Array
    width_m: Array
    tip_m: Array
    spare_m: Array

    def __len__(self) -> int:
        return len(self.cells)

    def __getitem__(self, rows: Array | slice) -> Self:
        return type(self)(*(getattr(self, f.name)[rows] for f in fields(self)))

    def __add__(self, more: Self) -> Self:
        pairs = ((getattr(self, f.name), getattr(more, f.name)) for f in fields(self))
        return type(self)(*map(np.concatenate, pairs))

    @property
    def axes(self) -> Array:
        """Unit vectors along which they close."""
        return np.stack([np.cos(self.angle_rad), np.sin(self.angle_rad)], 1)


def local_support(
    depth_m: Array, camera: Intrinsics, cells: Cells, up: Array | None
) -> Support | None:
    """The plane around the objects, which need not be the largest in view."""
    objects = (cells.labels > 0).astype(np.float32)
    beside = cv2.dilate(objects, np.ones((3, 3), np.uint8))
    near = cv2.blur(cv2.dilate(objects, np.ones((13, 13), np.uint8)), (21, 21))
    return find_support(depth_m, camera, (near + 0.03) * (1 - beside), up)


class GraspScene:
    """A height map around `points_m`, with an object's label in each cell where a grasp may be."""

    def __init__(
        self,
        depth_m: Array,
        camera: Intrinsics,
        support: Support,
        points_m: Array,
        objects: Array,
        gripper: Gripper,
    ) -> None:
        self._depth_m, self._camera = depth_m, camera
        scale = gripper.max_width_m / float(np.clip(gripper.max_width_m, *_TRAINED_WIDTHS_M))
        self.gripper = Gripper(*(getattr(gripper, f.name) / scale for f in fields(gripper)))
        table = support.frame()
        spots = table.inverse().apply(points_m)[:, :2] / (CELL_M * scale)
        margin = (self.gripper.max_width_m / 2 + _SURROUNDINGS_M) / CELL_M
        middle = np.median(spots, 0)
        low = np.maximum(spots.min(0) - margin, middle - _MAX_CELLS / 2)
        sides = 4 * np.ceil((np.minimum(spots.max(0) + margin, middle + _MAX_CELLS / 2) - low) / 4)
        frame = table @ Pose(np.append(low * CELL_M * scale, 0))
        self.map = HeightMap.of(depth_m, camera, frame, (int(sides[0]), int(sides[1])), scale)
        noise_m = min(2.5 * support.noise_m + 0.001, _MAX_TABLE_NOISE_M) / scale
        raised = self.map.filled_m > min(noise_m, 0.004)
        self.labels = np.zeros(raised.shape, np.uint8)
        cells = np.argwhere(raised)[:, ::-1]
        self.labels[raised] = self._sample(objects, self.pixels(cells, self.map.filled_m[raised]))
        self.obstacles_m = self.map.obstacles_m((self.labels == 0) & (self.map.heights_m < noise_m))

    def pixels(self, cells: Array, heights_m: Array) -> Array:
        """Where points of the map appear in the image."""
        return self._camera.pixels(self.map.points_m(cells, heights_m))

    def _sample(self, image: Array, pixels: Array) -> Array:
        """An image of the view, at any size, at these pixels; 0 outside it."""
        shares = (pixels + 0.5) / self._depth_m.shape[::-1]
        inside = np.asarray(((shares >= 0) & (shares < 1)).all(1))
        x, y = (shares * inside[:, None] * image.shape[::-1]).astype(int).T
        return np.asarray(image[y, x] * inside)

    def within(self, mask: Array | None) -> Array:
        """The (x, y) cells on objects, and inside the mask if there is one."""
        cells = np.argwhere(self.labels)[:, ::-1]
        if mask is None:
            return cells
        return cells[
            self._sample(mask, self.pixels(cells, heights_at(self.map.filled_m, cells))) > 0
        ]

    def placed(
        self,
        cells: Array,
        turns: Array,
        reach_m: Array,
        logit: Array,
        obstacles_m: Array | None = None,
    ) -> Candidates:
        """Those of these grasps, at `ANGLES_RAD[turns]`, whose jaws can come down."""
        obstacles_m = self.obstacles_m if obstacles_m is None else obstacles_m
        tops_m, found = heights_at(self.map.tops_m, cells), np.zeros((4, len(cells)))
        for turn in np.unique(turns).tolist():
            rows = np.flatnonzero(turns == turn)
            jaws = place_jaws(
                obstacles_m,
                cells[rows],
                ANGLES_RAD[turn],
                tops_m[rows],
                reach_m[rows],
                self.gripper,
            )
            found[:, rows] = jaws.fits, jaws.width_m, jaws.tip_m, jaws.spare_m
        fits = (found[0] > 0) & (tops_m > found[2] + self._centre_m)
        return Candidates(cells, ANGLES_RAD[turns], reach_m, logit, *found[1:])[fits]

    @property
    def _centre_m(self) -> float:
        return CENTRE_ABOVE_TIPS_M / self.map.scale

    def _along(self, found: Candidates, offsets_m: Array | float) -> Array:
        shifts = found.axes * np.reshape(offsets_m, (-1, 1)) / CELL_M
        return self.pixels(found.cells + shifts, found.tip_m + self._centre_m)

    def in_sight(self, found: Candidates) -> Array:
        """Whether the image has readings at both fingers, and shows no gap at the centre."""
        outer_m = (found.width_m + self.gripper.finger_thickness_m) / 2
        offsets_m = np.array(
            [0 * outer_m, found.width_m / 2, -found.width_m / 2, outer_m, -outer_m]
        )
        cells = (found.cells + found.axes * offsets_m[..., None] / CELL_M).reshape(-1, 2)
        points_m = self.map.points_m(cells, np.tile(found.tip_m + self._centre_m, 5))
        read_m = self._sample(self._depth_m, self._camera.pixels(points_m)).reshape(5, -1)
        return np.asarray((read_m > 0).all(0) & (read_m[0] < points_m[: len(found), 2] + 0.002))

    def centred_in(self, found: Candidates, mask: Array) -> Array:
        """Whether the centre's pixel is in the mask."""
        return np.asarray(self._sample(mask, self._along(found, 0.0)) > 0)

    def grasps(self, found: Candidates, qualities: Array) -> tuple[Grasp, ...]:
        """In the camera's terms."""
        centres_m = self.map.points_m(found.cells, found.tip_m + self._centre_m)
        centres_px = self._camera.pixels(centres_m)
        ways = self._along(found, 0.01) - centres_px
        angles_rad = (np.arctan2(ways[:, 1], ways[:, 0]) + math.pi / 2) % math.pi - math.pi / 2
        labels = heights_at(self.labels, found.cells, 0)
        grasps = []
        for n, (x, y) in enumerate(centres_px.tolist()):
            down = quaternion_from_euler(math.pi, 0, found.angle_rad[n] + math.pi / 2)
            pose = replace(self.map.frame @ Pose(quaternion=down), position_m=centres_m[n])
            width_m = round(float(found.width_m[n] * self.map.scale), 6)
            image = ((x, y), float(angles_rad[n]), float(centres_m[n, 2]))
            grasps.append(Grasp(*image, width_m, float(qualities[n]), pose, int(labels[n])))
        return tuple(grasps)

    def given(self, centres_m: Array, axes: Array, widths_m: Array) -> Candidates:
        """The inverse of `grasps`, from centres and closing axes in the optical frame."""
        spots, ways = self.map.cells(centres_m), axes @ self.map.frame.rotation
        cells, tips_m, zeros = spots[:, :2], spots[:, 2] - self._centre_m, np.zeros(len(spots))
        reach_m = heights_at(self.map.tops_m, cells, 0) - tips_m
        angles_rad = np.arctan2(ways[:, 1], ways[:, 0]) % math.pi
        return Candidates(
            cells, angles_rad, reach_m, zeros, widths_m / self.map.scale, tips_m, zeros.copy()
        )
