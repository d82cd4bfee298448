"""Where a parallel gripper's jaws fit on a height map. Planning and labelling share this rule."""

import math
from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from tactile_core.arrays import Array

CELL_M = 0.004
ANGLES_RAD = np.arange(16) * math.pi / 16  # of the closing axis, from the map's x towards its y
REACHES_M = np.array([0.012, 0.025, 0.04])  # of the fingertips below the surface between them
FLOOR_GAP_M = 0.003
UNMEASURED_M = 1e9  # the height of a cell that was not seen
_GAP_M = 0.002  # above whatever lies under a fingertip
_STEP_M = 0.002
_SPARE_STEPS = 4
_GIVE = 0.3  # share of its reach that a grasp gives up to stay above an obstacle


@dataclass(frozen=True)
class Gripper:
    """Two flat fingers under a palm that spans them."""

    max_width_m: float = 0.085
    finger_width_m: float = 0.018
    finger_thickness_m: float = 0.008
    finger_length_m: float = 0.05
    palm_width_m: float = 0.04

    @property
    def palm_length_m(self) -> float:
        """Along the closing axis."""
        return self.max_width_m + 2 * self.finger_thickness_m


@dataclass(frozen=True)
class Placement:
    """For each of N grasps, how the jaws come down."""

    fits: Array
    width_m: Array  # the opening
    tip_m: Array  # height of the fingertips
    spare_m: Array  # how far each jaw could be off, along the closing axis


@lru_cache(maxsize=256)
def _footprint(length_m: float, width_m: float, angle_rad: float) -> Array:
    reach = math.ceil(math.hypot(length_m, width_m) / 2 / CELL_M)
    y, x = np.mgrid[-reach : reach + 1, -reach : reach + 1] * CELL_M
    cos, sin = math.cos(angle_rad), math.sin(angle_rad)
    inside = (abs(x * cos + y * sin) <= length_m / 2) & (abs(y * cos - x * sin) <= width_m / 2)
    return np.asarray(inside, np.uint8)


@lru_cache(maxsize=256)
def _palm_spots(gripper: Gripper, angle_rad: float) -> Array:
    palm = _footprint(gripper.palm_length_m, gripper.palm_width_m, angle_rad)
    return np.asarray(np.argwhere(palm)[::2, ::-1] - len(palm) // 2, np.float32)


def heights_at(heights_m: Array, cells: Array, beyond: float = UNMEASURED_M) -> Array:
    """The map at the nearest of these (x, y) cells."""
    if not cells.size:
        return np.zeros(cells.shape[:-1], heights_m.dtype)
    points = np.ascontiguousarray(cells, np.float32).reshape(len(cells), -1, 2)
    found = cv2.remap(heights_m, points, None, cv2.INTER_NEAREST, None, cv2.BORDER_CONSTANT, beyond)
    return np.asarray(found).reshape(cells.shape[:-1])


def under_jaws_m(
    heights_m: Array, cells: Array, angle_rad: float, halves_m: Array, gripper: Gripper
) -> Array:
    """NxK: the highest thing under either finger of N grasps, at each of K half openings."""
    axis = np.array([math.cos(angle_rad), math.sin(angle_rad)], np.float32) / CELL_M
    finger = _footprint(
        gripper.finger_thickness_m + 0.002, gripper.finger_width_m + 0.003, angle_rad
    )
    offsets = (halves_m + gripper.finger_thickness_m / 2).astype(np.float32)[:, None] * axis
    spots = cells.astype(np.float32)[:, None, None] + np.stack([offsets, -offsets])
    both_m = heights_at(cv2.dilate(heights_m, finger), spots)
    return np.asarray(np.maximum(both_m[:, 0], both_m[:, 1]))


def palm_clears(
    heights_m: Array, cells: Array, angle_rad: float, tip_m: Array, gripper: Gripper
) -> Array:
    """Unmeasured cells stop a finger, but not the palm, which stays well above the fingertips."""
    seen_m = np.where(heights_m < UNMEASURED_M, heights_m, 0)
    if seen_m.max() + _GAP_M < tip_m.min(initial=np.inf) + gripper.finger_length_m:
        return np.ones(len(cells), bool)
    spots = _palm_spots(gripper, angle_rad)
    highest_m = heights_at(seen_m, cells.astype(np.float32)[:, None] + spots, 0).max(1)
    return np.asarray(highest_m + _GAP_M < tip_m + gripper.finger_length_m)


def place_jaws(
    heights_m: Array,
    cells: Array,
    angle_rad: float,
    top_m: Array,
    reach_m: Array,
    gripper: Gripper,
) -> Placement:
    """Open the jaws just wide enough to pass what lies at each centre, plus some room to spare."""
    halves_m = np.arange(gripper.max_width_m / 2, 0.003, -_STEP_M)[::-1]
    under_m = under_jaws_m(heights_m, cells, angle_rad, halves_m, gripper)
    wanted_m = np.maximum(top_m - reach_m, FLOOR_GAP_M)
    free = under_m + _GAP_M <= (wanted_m + _GIVE * (top_m - wanted_m))[:, None]
    first, steps, rows = free.argmax(1), np.arange(len(halves_m)), np.arange(len(cells))
    blocked = ~free & (steps > first[:, None])
    room = np.where(blocked.any(1), (blocked.argmax(1) - first) // 2, steps[-1] - first)
    spare = np.minimum(room, _SPARE_STEPS)
    tip_m = np.maximum(wanted_m, under_m[rows, first + spare] + _GAP_M)
    fits = free.any(1) & (top_m > tip_m + _GAP_M)
    fits[fits] = palm_clears(heights_m, cells[fits], angle_rad, tip_m[fits], gripper)
    return Placement(fits, 2 * halves_m[first + spare], tip_m, spare * _STEP_M)
