"""`tactile score pour-3d` and its kin, and the demonstrations that they are learnt from."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from manipulation_policies.tool_flow.policy import ToolFlowPolicy
from tactile_core.arrays import Array
from tactile_core.errors import TactileError
from tactile_core.geometry import Pose
from tactile_core.parameters import Parameters, parameter
from tactile_sim.tool_use.env import ToolUseEnv, make_world
from tactile_sim.tool_use.world import STEPS, ToolWorld
from tactile_tools.workers import Recipe, mapped

TRAINING_SEEDS = 2**32  # and on; `tactile score` takes none so large


@dataclass(frozen=True)
class Disturbance(Parameters):
    point_noise_m: float = parameter(0.0, "On every point.", unit="m", limits=(0, 0.1))
    hidden_share: float = parameter(0.0, "Of the target's points, from one side.", limits=(0, 1))


def tool_of(seen: Mapping[str, Array]) -> Pose:
    """The pose in an observation."""
    return Pose(*np.split(seen["tool_pose"].astype(float), [3]))


def _unseeing(world: ToolWorld, twist_at: Callable[[int], Array]) -> str:
    for step in range(STEPS):
        world.step(twist_at(step))
        if world.hit or world.succeeded:
            break
    return "hit" if world.hit else "succeeded" if world.succeeded else "ran out of time"


def _mean_demonstration(task: str) -> Array:
    twists = np.zeros((25, STEPS, 6))
    for number, shown in enumerate(twists):
        world = make_world(task, TRAINING_SEEDS + number)
        for twist in shown:
            twist[:] = world.demonstrated()
            world.step(twist)
    return np.asarray(twists.mean(0))


def _episode(task: str, disturbance: Disturbance, recipe: Recipe[ToolFlowPolicy], seed: int) -> str:
    env = ToolUseEnv(task, disturbance.point_noise_m, disturbance.hidden_share)
    seen = env.reset(seed=seed)[0]
    while True:
        try:
            twist = recipe().act(seen["points_m"], seen["labels"], tool_of(seen)).twist
        except TactileError:
            return "stopped itself"
        seen, _, ended, late, info = env.step(twist)
        if ended or late:
            return (
                "succeeded" if info["is_success"] else "hit" if info["hit"] else "ran out of time"
            )


def _baseline(task: str, replay: Array | None, seed: int) -> str:
    world = make_world(task, seed)
    return _unseeing(world, lambda step: world.demonstrated() if replay is None else replay[step])


def score_tool_use(
    task: str, seeds: Sequence[int], policy: str, settings: Mapping[str, Any]
) -> dict[str, Any]:
    """The learned policy, the `demonstrator`, or a `blind` replay of the mean demonstration."""
    work: Callable[[int], str]
    if policy == "default":
        chosen = Recipe(ToolFlowPolicy, {"tool_flow_model": task} | Disturbance.others(settings))
        work = partial(_episode, task, Disturbance.among(settings), chosen)
    else:
        Parameters.from_mapping(settings)
        work = partial(_baseline, task, _mean_demonstration(task) if policy == "blind" else None)
    outcomes = list(mapped(work, seeds, task))
    counts = {outcome: outcomes.count(outcome) for outcome in sorted(set(outcomes))}
    return {
        "success_rate": counts.get("succeeded", 0) / len(seeds),
        "episodes": len(seeds),
        "outcomes": counts,
    }
