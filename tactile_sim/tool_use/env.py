"""Pouring and scooping as Gymnasium environments."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Dict

from tactile_core.arrays import Array
from tactile_core.clouds import TARGET_LABEL, TOOL_LABEL, surface_samples
from tactile_core.errors import unknown_name
from tactile_sim.tool_use.pouring import PouringWorld
from tactile_sim.tool_use.scooping import ScoopingWorld
from tactile_sim.tool_use.world import LENS, MAX_SPEED_M_S, MAX_TURN_RAD_S, STEPS, TARGET, ToolWorld

TASKS = ("pour-3d", "pour-6d", "scoop-4d", "scoop-6d")
POINTS, TOOL_POINTS = 2000, 500


def make_world(task: str, seed: int) -> ToolWorld:
    """A task's start."""
    if task not in TASKS:
        raise unknown_name("task", task, TASKS)
    kind = PouringWorld if task.startswith("pour") else ScoopingWorld
    return kind(int(task[-2]), np.random.default_rng([TASKS.index(task), seed]))


class ToolUseEnv(gymnasium.Env[Any, Array]):
    """An action is the tool's twist in the base frame, for 50 ms. Success gives a reward of 1.

    The cloud has the tool's surface, from its mesh and pose, and what a camera sees of the target.
    Unused rows have the label 0. `hidden_share` of the target is cut off from one side.
    """

    def __init__(self, task: str, point_noise_m: float = 0.0, hidden_share: float = 0.0) -> None:
        self._task, self._noise_m, self._hidden_share = task, point_noise_m, hidden_share
        limits = np.repeat([MAX_SPEED_M_S, MAX_TURN_RAD_S], 3).astype(np.float32)
        self.action_space = Box(-limits, limits)
        self.observation_space = Dict(
            points_m=Box(-10, 10, (POINTS, 3)),
            labels=Box(0, TARGET_LABEL, (POINTS,), np.uint8),
            tool_pose=Box(-10, 10, (7,)),
        )

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Array], dict[str, Any]]:
        super().reset(seed=seed)
        self.world = make_world(
            self._task, int(self.np_random.integers(2**31)) if seed is None else seed
        )
        self._tool_m = surface_samples(self.world.tool_m, TOOL_POINTS)
        self._hidden_side, self._steps = self.np_random.normal(size=3), 0
        return self._observe(), {}

    def step(self, action: Array) -> tuple[dict[str, Array], float, bool, bool, dict[str, Any]]:
        self.world.step(np.asarray(action, float))
        self._steps += 1
        done, hit = self.world.succeeded, self.world.hit
        return (
            self._observe(),
            float(done),
            done or hit,
            self._steps >= STEPS,
            {"is_success": done, "hit": hit},
        )

    def _observe(self) -> dict[str, Array]:
        world, tool = self.world, self.world.tool
        depth_m, seen = world.see(everything=False)
        pixels = np.flatnonzero(seen == TARGET)
        pixels = pixels[:: len(pixels) // (POINTS - TOOL_POINTS) + 1]
        y, x = np.divmod(pixels, depth_m.shape[1])
        target_m = world.camera.apply(LENS.points_m(x, y, depth_m.take(pixels)))
        if self._hidden_share:
            target_m = target_m[
                np.argsort(target_m @ self._hidden_side)[int(self._hidden_share * len(target_m)) :]
            ]
        points_m, labels = np.zeros((POINTS, 3), np.float32), np.zeros(POINTS, np.uint8)
        count = TOOL_POINTS + len(target_m)
        points_m[:count] = np.concatenate([tool.apply(self._tool_m), target_m])
        labels[:TOOL_POINTS], labels[TOOL_POINTS:count] = TOOL_LABEL, TARGET_LABEL
        if self._noise_m:
            points_m[:count] += self.np_random.normal(0, self._noise_m, (count, 3))
        pose = np.append(tool.position_m, tool.quaternion).astype(np.float32)
        return {"points_m": points_m, "labels": labels, "tool_pose": pose}


for _task in TASKS:
    gymnasium.register(f"tactile/{_task}-v0", f"{__name__}:ToolUseEnv", kwargs={"task": _task})
