"""Lift a floating, drifting ball out of a tank with a ladle."""

import math
from typing import ClassVar

import mujoco
import numpy as np

from tactile_core.arrays import Array
from tactile_core.geometry import Pose, quaternion_from_euler, rotvec_between
from tactile_sim.bodies import add_hull
from tactile_sim.objects.shapes import block, hollow, sphere
from tactile_sim.raster import looking_at
from tactile_sim.tool_use.pouring import open_box
from tactile_sim.tool_use.world import PERIOD_S, STEP_S, ToolWorld, capped, ramp

WATER_M, GOAL_M = 0.12, 0.2
HELD_STEPS = 10
_TANK_HALF_M, _TANK_HEIGHT_M = 0.3, 0.16
_BALL_M, _BALL_KG = 0.02, 0.017  # half as dense as water
_BOWL_M, _BOWL_DEPTH_M = 0.042, 0.026
_DRAG_PER_S = 6.0
_WAKE = 0.25  # of the ladle's speed, in the water right beside it
_BOWL = hollow("bowl", [(0.02, 0), (_BOWL_M, _BOWL_DEPTH_M)], 0.004, True)
_BALL = sphere(2 * _BALL_M)


class ScoopingWorld(ToolWorld):
    """The tool's frame is under the middle of the bowl, and the handle rises from its -x side."""

    FREEDOMS: ClassVar = {4: (0, 1, 2, 5), 6: (0, 1, 2, 3, 4, 5)}

    def __init__(self, freedoms: int, rng: np.random.Generator) -> None:
        super().__init__(freedoms)
        ladle, lift_m = self.spec.body("tool"), (0, 0, _BOWL_DEPTH_M / 2)
        for index, part_m in enumerate(_BOWL.parts_m):
            add_hull(self.spec, ladle, f"bowl{index}", part_m + lift_m)
        handle_m = self.add_boxes(ladle, [block((0.006, 0.014, 0.15), (-_BOWL_M, 0, 0.1))])
        self.tool_m = np.concatenate([_BOWL.triangles_m + lift_m, handle_m])
        self._tank_m = self.add_boxes(
            self.spec.worldbody, open_box(_TANK_HALF_M, _TANK_HEIGHT_M, np.zeros(3))
        )
        ball = self.spec.worldbody.add_body(
            pos=(*rng.uniform((-0.04, -0.14), (0.18, 0.14)), WATER_M)
        )
        ball.add_freejoint()
        ball.add_geom(size=(_BALL_M, 0, 0), mass=_BALL_KG, condim=3, friction=(0.3, 0, 0))
        self._current_m_s = rng.uniform(0.005, 0.025) * np.exp(1j * rng.uniform(0, math.tau))
        self._swirl_rad_s = rng.uniform(-0.6, 0.6)
        self._held_s = 0.0
        turn_rad = (freedoms == 6) * rng.uniform(-1, 1, 3) * (0.5, 0.5, 0.8)
        start_m = rng.uniform((-0.19, -0.04, 0.19), (-0.15, 0.04, 0.23))
        self.camera = looking_at(np.array([0.02, 0, WATER_M]), 0.7, 0.4, math.pi)
        self.begin(Pose(start_m, quaternion_from_euler(*turn_rad)))

    @property
    def ball_m(self) -> Array:
        """Its centre."""
        return np.array(self.data.qpos[7:10])

    def simulate(self, steps: int) -> None:
        """The water is a force on the ball: buoyancy, and drag towards a current and a wake."""
        data, tool_m = self.data, self.tool.position_m
        current = self._current_m_s * np.exp(1j * self._swirl_rad_s * data.time)
        beside = ramp(math.dist(tool_m, self.ball_m), 0.12, 0.04) * (tool_m[2] < WATER_M)
        water_m_s = np.array([current.real, current.imag, 0]) + _WAKE * beside * data.qvel[:3]
        for _ in range(steps):
            depth = ramp(WATER_M - data.qpos[9], -_BALL_M, _BALL_M)
            under = depth * depth * (3 - 2 * depth)  # the share of a sphere's volume
            force_n = 2 * _BALL_KG * under * _DRAG_PER_S * (water_m_s - data.qvel[6:9])
            force_n[2] += 2 * _BALL_KG * under * 9.81
            data.qfrc_applied[6:9] = force_n
            mujoco.mj_step(self.model, data)
        self._held_s = (self._held_s + steps * STEP_S) * (data.qpos[9] > GOAL_M)

    @property
    def succeeded(self) -> bool:
        return not self.hit and self._held_s > (HELD_STEPS - 0.01) * PERIOD_S

    def demonstrated(self) -> Array:
        """Level the ladle, dive short of the ball, glide under it, and rise."""
        tool = self.tool
        ahead, to_ball_m = tool.rotation[:2, 0], self.ball_m - tool.position_m
        away_m, heading_rad = math.hypot(*to_ball_m[:2]), math.atan2(ahead[1], ahead[0])
        bearing_rad = (
            math.atan2(to_ball_m[1], to_ball_m[0]) - heading_rad + math.pi
        ) % math.tau - math.pi
        level = quaternion_from_euler(0, 0, heading_rad + bearing_rad * ramp(away_m, 0.04, 0.09))
        below = ramp(to_ball_m[2], _BOWL_DEPTH_M + _BALL_M - 0.008, _BOWL_DEPTH_M + _BALL_M + 0.008)
        under = ramp(away_m, 0.028, 0.012) * (to_ball_m[2] > 0)
        short_m = 0.09 * (1 - max(below, ramp(away_m, 0.04, 0.03) * (to_ball_m[2] > 0)))
        level_m_s = 5 * to_ball_m[:2] * (1 - short_m / max(away_m, 1e-3))
        level_m_s *= ramp(to_ball_m[2], 0.03, 0.045) if away_m < 0.03 else 1  # aboard: hold still
        dive_m_s = 6 * (WATER_M - 0.066 - tool.position_m[2])
        rise_m_s = min(4 * (GOAL_M + 0.03 - tool.position_m[2]), 0.14)
        up_m_s = under * rise_m_s + (1 - under) * max(dive_m_s, -0.18)
        return capped(np.array([*level_m_s, up_m_s, *(4 * rotvec_between(tool.quaternion, level))]))

    def scenery_m(self) -> list[Array]:
        """The water is drawn as the tank's floor: the camera sees through it."""
        water_m = (
            np.array([[(-1, -1), (1, -1), (1, 1)], [(-1, -1), (1, 1), (-1, 1)]]) * _TANK_HALF_M
        )
        others_m = np.concatenate([self._tank_m, self.table_m])
        return [_BALL.triangles_m + self.ball_m, others_m, np.insert(water_m, 2, 0.001, 2)]
