"""Which pull to make next."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from tactile_core.arrays import Array
from tactile_core.depth import Intrinsics, checked_depth
from tactile_core.errors import TactileError
from tactile_core.geometry import Pose
from tactile_core.parameters import Parameters, parameter
from tactile_perception.cloth.finder import ClothView

_BEYOND_M = np.array([0.035, 0.035])  # a corner is pulled past the bed's, since cloth springs back
_PLACED_M = 0.045
_TRIED_M = 0.035
_AT_FOOT_M = 0.06
_REACH_M = 0.1  # beside the bed, where a corner may hang
_HEIGHTS_M = (-0.08, 0.3)
_GRID = (28, 20)


@dataclass(frozen=True)
class Bed(Parameters):
    """A blanket that is fixed at the foot of a bed, which lies along the base's x."""

    bed_m: tuple[float, ...] = parameter(
        (), "x of the foot, x of the head, y of each side, and z of the top.", unit="m"
    )
    enough: float = parameter(0.97, "A side with this share covered is done.", limits=(0, 1))
    max_pulls: int = parameter(6, "It stops after this many.", limits=(1, 100))

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.bed_m and not (
            len(self.bed_m) == 5
            and min(abs(self.bed_m[0] - self.bed_m[1]), abs(self.bed_m[2] - self.bed_m[3])) > 0.1
        ):
            raise TactileError(
                "`bed_m` must be foot x, head x, one side's y, the other's, and top z."
            )

    def points_m(self, shares: Array) -> Array:
        """On the bed's top, from (along, across) shares of its length and width."""
        foot, head, first, second, top = self.bed_m
        return np.asarray(
            (foot, first, top) + np.insert(shares * (head - foot, second - first), 2, 0, -1)
        )

    @property
    def size_m(self) -> Array:
        """Its length and width."""
        return np.abs(np.diff(np.reshape(self.bed_m[:4], (2, 2)))[:, 0])

    def local_m(self, points_m: Array) -> Array:
        """Along from the foot, across from the first side, and above the top."""
        foot, head, first, second, top = self.bed_m
        return np.asarray(
            (points_m - (foot, first, top)) * np.sign([head - foot, second - first, 1])
        )


@dataclass(frozen=True)
class Look:
    """What one image shows, in the base frame."""

    corners_m: Array  # Nx3, best first
    covered: Array  # along x across: the probability that each cell of the bed is covered
    surface_m: Array  # points of the bed and the cloth

    @classmethod
    def of(
        cls, found: ClothView, depth_m: Array, camera: Intrinsics, seen_from: Pose, bed: Bed
    ) -> "Look":
        """`seen_from` is the camera in the base frame."""
        cells_m = seen_from.inverse().apply(
            bed.points_m((np.moveaxis(np.indices(_GRID), 0, -1) + 0.5) / _GRID)
        )
        shares = (camera.pixels(cells_m) + 0.5) / depth_m.shape[::-1]
        if not np.mean((cells_m[..., 2] > 0) & ((shares > 0) & (shares < 1)).all(2)) > 0.7:
            raise TactileError("the camera does not see the bed that `bed_m` describes")
        spots = (shares * found.cloth.shape[::-1] - 0.5).astype(np.float32)
        covered = cv2.remap(found.cloth, spots, None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
        stride = depth_m.shape[1] // 160 + 1
        smooth_m = cv2.medianBlur(
            np.nan_to_num(checked_depth(depth_m, camera)[::stride, ::stride]), 3
        )
        y, x = np.nonzero(smooth_m)
        surface_m = seen_from.apply(camera.points_m(x * stride, y * stride, smooth_m[y, x]))
        corners_m = seen_from.apply(
            np.array([corner.point_m for corner in found.corners]).reshape(-1, 3)
        )
        return cls(
            corners_m[_near(bed, corners_m, _REACH_M)], covered, surface_m[_near(bed, surface_m, 0)]
        )


def _near(bed: Bed, points_m: Array, margin_m: float) -> Array:
    """Nothing else may draw the arm: not the floor, and not a person beside the bed."""
    local_m = bed.local_m(points_m)
    low_m = (_AT_FOOT_M, -margin_m, _HEIGHTS_M[0])
    high_m = (*(bed.size_m + margin_m), _HEIGHTS_M[1])
    return np.asarray(((local_m > low_m) & (local_m < high_m)).all(1))


@dataclass(frozen=True)
class Pull:
    """In the base frame."""

    side: int
    pick_m: Array
    place_m: Array


def next_pull(look: Look, bed: Bed, pulls: Sequence[Pull]) -> Pull | None:
    """Pull the same side again, change sides, or stop."""
    last_side = pulls[-1].side if pulls else 0
    for pull in pulls[-2:]:  # what still lies where it was picked did not come along
        look = replace(
            look,
            **{
                name: points_m[np.linalg.norm(points_m - pull.pick_m, axis=1) > _TRIED_M]
                for name, points_m in (("corners_m", look.corners_m), ("surface_m", look.surface_m))
            },
        )
    shares = [float(half.mean()) for half in np.array_split(look.covered > 0.5, 2, 1)]
    sides = [side for side in (last_side, 1 - last_side) if shares[side] < bed.enough]
    if not sides or not len(look.surface_m):
        return None
    goals_m = bed.points_m(np.array([(1, 0), (1, 1)]) + _BEYOND_M / bed.size_m * [(1, -1), (1, 1)])
    local_m = bed.local_m(look.corners_m[:2])
    placed = (local_m[:, :1] > bed.size_m[0] - _PLACED_M) & np.stack(
        [local_m[:, 1] < _PLACED_M, local_m[:, 1] > bed.size_m[1] - _PLACED_M], 1
    )
    # Each corner belongs to the side that it lies towards.
    owners = (
        local_m[:, 1] > (local_m[:, 1].mean() if len(local_m) == 2 else bed.size_m[1] / 2)
    ).astype(int)
    loose = {int(owner): n for n, owner in enumerate(owners) if not placed[n].any()}
    for side in (last_side, 1 - last_side):
        if side in loose and (side in sides or min(shares) < 0.9):
            return Pull(side, look.corners_m[loose[side]], goals_m[side])
    side = min(sides, key=shares.__getitem__)
    return Pull(side, _nearest_cloth_m(look, bed, goals_m[side]), goals_m[side])


def _nearest_cloth_m(look: Look, bed: Bed, goal_m: Array) -> Array:
    """With no corner to take, pulling the nearest cloth tends to bring one out."""
    inner = cv2.erode((look.covered > 0.5).astype(np.uint8), np.ones((3, 3), np.uint8))
    cells = np.minimum(
        bed.local_m(look.surface_m)[:, :2] / bed.size_m * _GRID, np.subtract(_GRID, 1)
    ).astype(int)
    costs_m = np.linalg.norm(look.surface_m - goal_m, axis=1) + 10 * (
        (inner[tuple(cells.T)] == 0) | (look.surface_m[:, 2] < bed.bed_m[4] + 0.002)
    )
    return np.asarray(look.surface_m[costs_m.argmin()])
