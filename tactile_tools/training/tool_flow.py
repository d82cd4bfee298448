"""`tactile train tool-flow`."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from manipulation_policies.tool_flow.inputs import FEATURES, TARGET_POINTS, TOOL_POINTS
from manipulation_policies.tool_flow.network import ToolFlowNet
from manipulation_policies.tool_flow.node import ToolFlowParameters
from manipulation_policies.tool_flow.policy import PERIOD_S, WEIGHTS_DIR
from manipulation_policies.tool_flow.training import (
    VARIANTS,
    Demonstrations,
    cloning_losses,
    shown_step,
)
from tactile_core import training
from tactile_core.arrays import Array
from tactile_core.errors import TactileError
from tactile_core.parameters import parameter
from tactile_drivers.recordings.bags import Bag, Losses, bags_in
from tactile_sim.tool_use.env import TASKS, ToolUseEnv
from tactile_sim.tool_use.world import STEPS
from tactile_tools.demonstrations import bag_moments
from tactile_tools.scoring.tool_use import TRAINING_SEEDS, score_tool_use, tool_of
from tactile_tools.training.job import Job
from tactile_tools.training.start import prepare
from tactile_tools.workers import mapped

_STEPS = 6000
_TREMOR = np.repeat([0.04, 0.25], 3)  # m/s and rad/s
_STEPS_AFTER_SUCCESS = 12  # so that it also learns to hold still
_TRIES = 20


@dataclass(frozen=True)
class _Options(ToolFlowParameters):
    task: str = parameter("", "A simulated task to demonstrate.", choices=("", *TASKS))


def _demonstration(task: str, seed: int) -> list[Array]:
    """A successful one. The tool trembles, but the label is what the demonstrator meant."""
    for attempt in range(_TRIES):
        env, rng = ToolUseEnv(task), np.random.default_rng([seed, attempt])
        seen, rows, tremor, after = env.reset(seed=seed * _TRIES + attempt)[0], [], np.zeros(6), 0
        for _ in range(STEPS):
            twist = env.world.demonstrated() * env.world.free
            rows.append(shown_step(seen["points_m"], seen["labels"], tool_of(seen), twist))
            tremor = 0.8 * tremor + 0.6 * rng.normal(0, _TREMOR)
            seen = env.step(twist + tremor)[0]
            after += env.world.succeeded
            if after > _STEPS_AFTER_SUCCESS or env.world.hit:
                break
        if env.world.succeeded:
            return [row for row in rows if row is not None]
    raise TactileError(f"The demonstrator failed {_TRIES} times in a row.")


def _recorded(path: Path, options: _Options, losses: Losses) -> tuple[list[Array], float]:
    rows, stamps_s = [], []
    for moment in bag_moments(Bag(path), options, losses):
        if (
            row := shown_step(moment.points_m, moment.labels, moment.tool, moment.twist)
        ) is not None:
            rows.append(row)
            stamps_s.append(moment.stamp_s)
    if not rows:
        causes = " ".join(losses.summary()) or "It needs both labels, and a tool that moves."
        raise TactileError(f"{path} holds no usable step. {causes}")
    return rows, max(stamps_s) - min(stamps_s)


def train_tool_flow(job: Job) -> dict[str, Any]:
    """Clone the user's bags, a simulated task's demonstrator, or both."""
    options, losses = _Options.from_mapping(job.settings), Losses()
    variant = job.architecture_among(VARIANTS)
    if not (job.data or options.task) or (job.simulated and not options.task):
        raise TactileError(f"Give demonstration bags, or one of {', '.join(TASKS)} as task:=.")
    count = job.simulated or (25 if options.task == "scoop-6d" else 100 if options.task else 0)
    job = replace(job.filled(_STEPS, architecture=variant), simulated=count)
    torch.manual_seed(job.seed)
    network = ToolFlowNet(variant.startswith("direct"), variant != "no-skips")
    prepare(network, job, WEIGHTS_DIR / f"{options.task or 'pour-6d'}.onnx")
    episodes = [_recorded(path, options, losses) for path in bags_in(job.data)]
    job.claim(*(np.array(rows) for rows, _ in episodes))
    first = TRAINING_SEEDS + job.seed * 10**6
    simulated = mapped(
        partial(_demonstration, options.task), range(first, first + count), "demonstrating"
    )
    episodes += [(rows, len(rows) * PERIOD_S) for rows in simulated]
    shown = Demonstrations.of(
        [row for rows, _ in episodes for row in rows], max(s for _, s in episodes)
    )
    cloning = cloning_losses(network, variant, shown, job.device)
    training.fit(network, cloning, job.schedule(3e-3), job.out)
    data = f"{count} simulated and {len(episodes) - count} recorded demonstrations"
    card = job.card(variant, shown.scales(), data, {})
    example = (
        np.random.default_rng(0)
        .normal(size=(1, TOOL_POINTS + TARGET_POINTS, FEATURES))
        .astype(np.float32)
    )
    training.export(
        network, example, ["motion" if network.direct else "flow"], card, job.model_file
    )
    scores: dict[str, Any] = {"steps_shown": len(shown.twists), "warnings": losses.summary()}
    if options.task:
        unseen = range(first - 1000, first - 1000 + min(count, 20))
        scores["simulated_unseen"] = score_tool_use(
            options.task, unseen, "default", {"tool_flow_model": job.model_file}
        )
    return job.finish(scores, card)
