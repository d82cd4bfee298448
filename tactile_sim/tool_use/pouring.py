"""Pour a hundred frictionless beads from one square cup into another."""

import math
from typing import ClassVar

import mujoco
import numpy as np

from tactile_core.arrays import Array
from tactile_core.geometry import Pose, quaternion_from_euler, rotvec_between
from tactile_sim.objects.shapes import block, hull
from tactile_sim.raster import looking_at
from tactile_sim.tool_use.world import ToolWorld, capped, ramp

NEEDED_SHARE = 0.75
_RADIUS_M = 0.005
_WALL_M = 0.008
_CARRIED_RAD, _EMPTIED_RAD = 0.65, 2.1
_BEAD_M = hull(np.concatenate([np.eye(3), -np.eye(3)]) * 1.2 * _RADIUS_M)


def open_box(half_m: float, height_m: float, at_m: Array, wall_m: float = _WALL_M) -> list[Array]:
    """Four walls around a square."""
    side_m, out_m = 2 * (half_m + wall_m), half_m + wall_m / 2
    return [
        block(size_m, at_m + (*(sign * out_m * np.eye(2)[axis]), height_m / 2))
        for axis, size_m in enumerate(((wall_m, side_m, height_m), (side_m, wall_m, height_m)))
        for sign in (-1, 1)
    ]


class PouringWorld(ToolWorld):
    """The tool's frame is at the middle of the cup's floor."""

    FREEDOMS: ClassVar = {3: (0, 2, 4), 6: (0, 1, 2, 3, 4, 5)}

    def __init__(self, freedoms: int, rng: np.random.Generator) -> None:
        super().__init__(freedoms)
        spatial = freedoms == 6
        half_m, height_m = rng.uniform((0.027, 0.085), (0.035, 0.12))
        self._lip_m = np.array([half_m, 0, height_m])
        # With one direction fewer to miss in, the target must vary more for blind replay to fail.
        halves_m, places_m, back_m = (
            ((0.042, 0.06), (0.17, 0.55), -0.06)
            if spatial
            else ((0.037, 0.048), (0.15, 0.6), -0.14)
        )
        self._target_half_m, self._target_height_m = rng.uniform(*halves_m), rng.uniform(0.05, 0.1)
        self._target_m = np.array([rng.uniform(*places_m), spatial * rng.uniform(-0.15, 0.15), 0])
        floor_m = block((2 * (half_m + _WALL_M),) * 2 + (_WALL_M,), (0, 0, -_WALL_M / 2))
        self.tool_m = self.add_boxes(
            self.spec.body("tool"), [*open_box(half_m, height_m, np.zeros(3)), floor_m]
        )
        walls_m = open_box(self._target_half_m, self._target_height_m, self._target_m)
        self._target_triangles_m = self.add_boxes(self.spec.worldbody, walls_m)
        turn_rad = spatial * rng.uniform(-1, 1, 3) * (0.35, 0.35, 0.7)
        start = Pose(
            np.array([rng.uniform(back_m, 0.02), 0, rng.uniform(0.04, 0.1)]),
            quaternion_from_euler(*turn_rad),
        )
        grid_m = (
            (np.indices((4, 5, 5)).reshape(3, -1).T[:, ::-1] - (2, 2, -0.55)) * 2.02 * _RADIUS_M
        )
        for at_m in start.apply(grid_m + rng.normal(0, 1e-4, grid_m.shape)):
            bead = self.spec.worldbody.add_body(pos=at_m)
            for axis in np.eye(3):
                bead.add_joint(type=mujoco.mjtJoint.mjJNT_SLIDE, axis=axis, damping=0.001)
            bead.add_geom(size=(_RADIUS_M, 0, 0), mass=0.0005)
        self.camera = looking_at(np.array([0.28, 0, 0.08]), 0.85, 0.95, math.pi / 2)
        self.begin(start)
        mujoco.mj_forward(self.model, self.data)

    @property
    def poured_share(self) -> float:
        """Of the beads, in the target."""
        offsets_m = self.data.xpos[2:] - self._target_m
        inside = np.abs(offsets_m[:, :2]).max(1) < self._target_half_m
        return float(np.mean(inside & (offsets_m[:, 2] < self._target_height_m)))

    @property
    def succeeded(self) -> bool:
        return not self.hit and self.poured_share >= NEEDED_SHARE

    def demonstrated(self) -> Array:
        """Bring the lip over the target, high enough for the cup's foot, and tip it there."""
        tool = self.tool
        arm_m, up = tool.rotation @ self._lip_m, tool.rotation[:, 2]
        tilt_rad = math.atan2(up[0], up[2])
        above_m = self._target_height_m + 0.035 + self._lip_m[2] * max(up[2], 0)
        miss_m = (
            self._target_m + (-0.35 * self._target_half_m, 0, above_m) - tool.position_m - arm_m
        )
        near = ramp(math.hypot(*miss_m[:2]), 0.05, 0.015)
        goal_rad = min(max(_CARRIED_RAD, tilt_rad + 0.3 * near), _EMPTIED_RAD)
        turn = capped(
            np.append(
                np.zeros(3),
                4 * rotvec_between(tool.quaternion, quaternion_from_euler(0, goal_rad, 0)),
            )
        )[3:]
        # Up before along, or a near target would be knocked over.
        lip = 5 * miss_m * (*[max(ramp(miss_m[2], 0.07, 0.03), ramp(miss_m[0], 0.12, 0.2))] * 2, 2)
        return capped(np.append(lip - np.cross(turn, arm_m), turn))

    def scenery_m(self) -> list[Array]:
        beads_m = (self.data.xpos[2:, None, None] + _BEAD_M).reshape(-1, 3, 3)
        return [self._target_triangles_m, self.table_m, beads_m]
