"""The insertion environment over ROS topics, to train further on a robot."""

import math
import time
from dataclasses import dataclass
from typing import Any

import gymnasium
import numpy as np
from rclpy.parameter import Parameter

from manipulation_policies.episode import RUNNING, Episode
from manipulation_policies.insertion.inputs import USUAL_SENSES
from manipulation_policies.insertion.node import MAX_AGE_S, follow_senses
from manipulation_policies.insertion.senses import Sensed, SenseTopics
from manipulation_policies.policy_node import PolicyNode
from tactile_core.arrays import Array
from tactile_core.errors import TactileError
from tactile_core.geometry import limited
from tactile_core.insertion import (
    HOLE_DEPTH_M,
    MAX_STEP_M,
    MAX_STEPS,
    PERIOD_S,
    spaces,
    staged_reward,
)
from tactile_core.parameters import parameter
from tactile_core.runtime import Graph

_PATIENCE_S = 10.0
_RETURN_STEP_M, _ARRIVED_M = 0.002, 0.002


@dataclass(frozen=True)
class RobotTask(SenseTopics):
    """The reward and the resets need to know where the hole is. The policy is never told."""

    seated_m: tuple[float, ...] = parameter(
        (), "x, y, z of the tool with the peg fully in.", unit="m"
    )
    hole_depth_m: float = parameter(
        HOLE_DEPTH_M, "How far the peg goes in.", unit="m", limits=(0.005, 0.3)
    )
    start_height_m: float = parameter(
        0.05, "Of the peg above the hole, at a reset.", unit="m", limits=(0.005, 0.5)
    )
    start_spread_m: float = parameter(
        0.03, "How far aside it may start, either way.", unit="m", limits=(0, 0.3)
    )
    senses: tuple[str, ...] = parameter(USUAL_SENSES, "What the observations hold.", item=str)

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(self.seated_m) != 3:
            raise TactileError("Give seated_m:=[x,y,z], the tool's position with the peg fully in.")


class _Link(PolicyNode[RobotTask]):
    parameters_type = RobotTask

    def __init__(self, name: str, **options: Any) -> None:
        super().__init__(name, **options)
        self.episode = Episode(MAX_AGE_S, math.inf, "")
        self.newest: Sensed | None = None
        self.fault = "no observation came"
        follow_senses(self, self.params.senses, self._on_sensed, self._on_fault)
        self.steer(self.episode, self.params.base_frame)

    def _on_sensed(self, sensed: Sensed) -> None:
        self.newest = sensed

    def _on_fault(self, cause: str) -> None:
        self.fault = cause
        self.episode.fail(cause)


class RosPegEnv(gymnasium.Env[Any, Array]):
    """`tactile/Peg-v0`'s interface on a robot. It moves only through an enabled gate.

    The arm stops whenever the caller pauses, as for a learning update. Takes `RobotTask`'s fields
    as keywords. Give a `graph` to share an executor with other nodes.
    """

    def __init__(
        self,
        graph: Graph | None = None,
        namespace: str = "",
        use_sim_time: bool = False,
        **task: Any,
    ) -> None:
        self.task = RobotTask.from_mapping(task)
        self.observation_space, self.action_space = spaces()
        if "depth" not in self.task.senses:
            del self.observation_space.spaces["depth_m"]
        self._graph, self._owns_graph = graph or Graph(), graph is None
        given = {name: getattr(self.task, name) for name in task} | {
            "use_sim_time": str(use_sim_time).lower() == "true"
        }
        overrides = [Parameter(name, value=value) for name, value in given.items()]
        self._link = self._graph.add(
            _Link, "peg_env", namespace=namespace, parameter_overrides=overrides
        )
        self._mouth_m = np.add(self.task.seated_m, (0, 0, self.task.hole_depth_m))

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Array], dict[str, Any]]:
        """Rise straight out of the hole, and then move to a random start."""
        super().reset(seed=seed)
        aside_m = self.np_random.uniform(-1, 1, 2) * self.task.start_spread_m
        goal_m, sensed = self._mouth_m + (*aside_m, self.task.start_height_m), self._next()
        for _ in range(4 * MAX_STEPS):
            miss_m = goal_m - sensed.tool.position_m
            if math.hypot(*miss_m) < _ARRIVED_M:
                self._steps = 0
                return self._move(np.zeros(3)).seen, {}
            clear = sensed.tool.position_m[2] > self._mouth_m[2] + 0.8 * self.task.start_height_m
            sensed = self._move(limited(0.3 * miss_m * (clear, clear, 1), _RETURN_STEP_M))
        raise TactileError("The arm did not reach its start. Enable the gate, and check its state.")

    def step(self, action: Array) -> tuple[dict[str, Array], float, bool, bool, dict[str, Any]]:
        sensed = self._move(np.clip(action, -MAX_STEP_M, MAX_STEP_M))
        self._steps += 1
        reward, seated = staged_reward(
            sensed.tool.position_m - self._mouth_m, self.task.hole_depth_m
        )
        if seated or self._steps >= MAX_STEPS:
            self._halt()
        return sensed.seen, reward, seated, self._steps >= MAX_STEPS, {"is_success": seated}

    def _move(self, displacement_m: Array) -> Sensed:
        link = self._link
        self._graph.spin_for(0.001)  # so that the clock and the newest observation are current
        if link.newest and abs(link.now_s() - link.newest.stamp_s) < MAX_AGE_S / 2:
            link.episode.offer(
                np.append(displacement_m / PERIOD_S, np.zeros(3)), link.newest.stamp_s
            )
            if link.episode.state != RUNNING:
                link.start()
        return self._next()

    def _next(self) -> Sensed:
        link, deadline_s = self._link, time.monotonic() + _PATIENCE_S
        due_s = link.newest.stamp_s + 0.6 * PERIOD_S if link.newest else -math.inf
        self._graph.spin(
            lambda: (
                bool(link.newest and link.newest.stamp_s > due_s) or time.monotonic() > deadline_s
            ),
            0.002,
        )
        if not (link.newest and link.newest.stamp_s > due_s):
            raise TactileError(f"The robot's senses stopped: {link.fault}.")
        return link.newest

    def _halt(self) -> None:
        self._link.episode.stop()
        self._graph.spin_for(0.02)

    def close(self) -> None:
        self._halt()
        if self._owns_graph:
            self._graph.__exit__()
