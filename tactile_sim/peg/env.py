"""Peg insertion as a Gymnasium environment."""

from typing import Any

import gymnasium
import numpy as np

from tactile_core.arrays import Array
from tactile_core.insertion import (
    MAX_STEP_M,
    MAX_STEPS,
    PERIOD_S,
    spaces,
    square_view,
    staged_reward,
)
from tactile_sim.peg.world import STEP_S, PegTask, PegWorld

_LONGEST_LAG_STEPS = 4  # of the physics, between an observation and the action's start


class PegEnv(gymnasium.Env[Any, Array]):
    """Takes `PegTask`'s fields as keywords. Without `images` they are blank, which is faster."""

    def __init__(self, images: bool = True, **task: Any) -> None:
        self._images, self.task = images, PegTask.from_mapping(task)
        self.observation_space, self.action_space = spaces()

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Array], dict[str, Any]]:
        super().reset(seed=seed)
        self.world = PegWorld(self.task, self.np_random)
        self._lag_s = STEP_S * self.np_random.integers(_LONGEST_LAG_STEPS + 1)
        self._steps, self._last_m = 0, self.world.tool.position_m
        return self._observe(), {}

    def step(self, action: Array) -> tuple[dict[str, Array], float, bool, bool, dict[str, Any]]:
        world = self.world
        world.step(self._lag_s)
        world.controller.command_twist(
            np.append(np.clip(action, -MAX_STEP_M, MAX_STEP_M) / PERIOD_S, np.zeros(3))
        )
        world.step(PERIOD_S - self._lag_s)
        self._steps += 1
        reward, seated = staged_reward(world.offset_m)
        info = {"is_success": seated, "peak_force_n": world.peak_force_n}
        return self._observe(), reward, seated, self._steps >= MAX_STEPS, info

    def _observe(self) -> dict[str, Array]:
        position_m = self.world.tool.position_m
        images = (
            self.world.capture()
            if self._images
            else (np.zeros((2, 2, 3), np.uint8), np.zeros((2, 2), np.float32))
        )
        motion = np.append(position_m, (position_m - self._last_m) / PERIOD_S)
        self._last_m = position_m
        return {
            "rgb": square_view(images[0]),
            "depth_m": square_view(images[1]),
            "wrenches": self.world.wrenches().astype(np.float32),
            "motion": motion.astype(np.float32),
        }


gymnasium.register("tactile/Peg-v0", f"{__name__}:PegEnv")
