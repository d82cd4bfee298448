"""The workcell as a Gymnasium environment."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Dict

from tactile_core.arrays import Array
from tactile_sim.workcell.robot import STROKE_M
from tactile_sim.workcell.world import Workcell

PERIOD_S = 0.05
_MAX_TWIST = np.repeat([0.1, 0.5], 3)
_TOUCH_N, _CRASH_N = 3.0, 30.0


class GuardedMoveEnv(gymnasium.Env[Any, Array]):
    """Touch the block gently: a reward of 1 from 3 N, and of -1 from 30 N.

    An action is a twist and a finger gap, each from -1 to 1. Observations are sensor readings.
    """

    def __init__(self, images: bool = True) -> None:
        self._images = images
        self.world = Workcell()
        self.action_space = Box(-1, 1, (7,), np.float32)
        spaces: dict[str, Any] = {}
        for name, value in self._observe().items():
            low, high = (0, 255) if value.dtype == np.uint8 else (-1e4, 1e4)
            spaces[name] = Box(low, high, value.shape, value.dtype.type)
        self.observation_space = Dict(spaces)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Array], dict[str, Any]]:
        super().reset(seed=seed)
        self.world = Workcell(int(self.np_random.integers(2**31)))
        return self._observe(), {}

    def step(self, action: Array) -> tuple[dict[str, Array], float, bool, bool, dict[str, Any]]:
        action = np.clip(action, -1, 1).astype(float)
        self.world.controller.command_twist(action[:6] * _MAX_TWIST)
        self.world.command_gripper((action[6] + 1) / 2 * STROKE_M, 0.0)
        self.world.step(PERIOD_S)
        force_n = self.world.contact_force_n()
        reward = -1.0 if force_n > _CRASH_N else float(force_n > _TOUCH_N)
        return self._observe(), reward, bool(reward), False, {"contact_force_n": force_n}

    def _observe(self) -> dict[str, Array]:
        world = self.world
        numbers = {
            "tool_pose": np.append(world.tool.position_m, world.tool.quaternion),
            "wrench": world.wrench(),
            "gap_m": np.array([world.gap_m]),
        }
        seen = {name: value.astype(np.float32) for name, value in numbers.items()}
        if self._images:
            seen["rgb"], seen["depth_m"] = world.camera.capture(world.data)
            seen |= {f"{side}_gel": tip.frame(world.data) for side, tip in world.fingertips.items()}
        return seen


gymnasium.register("tactile/GuardedMove-v0", f"{__name__}:GuardedMoveEnv", max_episode_steps=200)
