"""`tactile train multimodal`."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch

from manipulation_policies.insertion.inputs import SENSES, USUAL_SENSES
from manipulation_policies.insertion.network import Representation
from manipulation_policies.insertion.objectives import OBJECTIVES, Pretraining, pretraining_losses
from manipulation_policies.insertion.policy import WEIGHTS_DIR, Encoder
from manipulation_policies.insertion.senses import SenseTopics
from tactile_core import training
from tactile_core.arrays import Array
from tactile_core.errors import TactileError, unknown_name
from tactile_core.parameters import parameter
from tactile_drivers.recordings.bags import Losses, bags_in
from tactile_sim.peg.shapes import TRAINED
from tactile_sim.peg.world import PegTask
from tactile_tools.training.job import Job
from tactile_tools.training.peg_data import SHARD_STEPS, columns, recorded_steps, simulated_steps
from tactile_tools.training.shards import Columns, end_to_end, simulated_shards
from tactile_tools.training.start import prepare

_STEPS, _SIMULATED = 8000, 80_000
FUSIONS = ("experts", "mlp")
# Wider than the task that is scored, but with neither a square nor a hexagon.
PRACTICE = {
    "shapes": (*TRAINED, "random", "random", "random"),
    "clearances_m": (0.0005, 0.001, 0.002),
}


@dataclass(frozen=True)
class PegData(SenseTopics, PegTask):
    """Where steps come from."""

    seated: bool = parameter(False, "Each bag ends with the peg fully in, so it shows the goal.")


@dataclass(frozen=True)
class _Options(PegData):
    senses: tuple[str, ...] = parameter(USUAL_SENSES, f"Of: {', '.join(SENSES)}.", item=str)
    objectives: tuple[str, ...] = parameter(
        OBJECTIVES[:4], f"Of: {', '.join(OBJECTIVES)}.", item=str
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        for kind, chosen, known in (
            ("sense", self.senses, SENSES),
            ("objective", self.objectives, OBJECTIVES),
        ):
            for name in set(chosen or ("",)) - set(known):
                raise unknown_name(kind, name, known)


def gather_steps(job: Job, options: PegData, senses: Sequence[str], losses: Losses) -> Columns:
    """Claim the job's folder, and return the steps of its bags and `job.simulated` more."""
    if job.simulated and "gel" in senses:
        raise TactileError("The simulated peg has no gels. Give bags, and --simulated 0.")
    parts = [
        columns(recorded_steps(path, options, senses, options.seated, losses), senses)
        for path in bags_in(job.data)
    ]
    job.claim(*(part["moved_m"] for part in parts))
    if job.simulated:
        task = PegTask(**options.values_of(PegTask))
        kept = (*USUAL_SENSES, *{"depth"} & set(senses))
        key = hashlib.sha256(repr((task, kept)).encode()).hexdigest()[:12]
        seeds = range(job.seed * 10**6, job.seed * 10**6 - (-job.simulated // SHARD_STEPS))
        make = partial(simulated_steps, task, kept)
        parts.append(end_to_end(simulated_shards(make, seeds, job.shard_folder(key))))
    return (
        parts[0]
        if len(parts) == 1
        else {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    )


def example_inputs(shapes: Mapping[str, Sequence[int]]) -> list[Array]:
    """Something to trace a network with."""
    rng = np.random.default_rng(0)
    inputs = [
        rng.integers(256, size=(1, *shape), dtype=np.uint8)
        if sense == "rgb"
        else rng.random((1, *shape), np.float32) / 10
        for sense, shape in shapes.items()
    ]
    return [*inputs, np.ones((1, len(shapes)), np.float32)]


def _held_out(encoder: Encoder, steps: Columns) -> dict[str, Any]:
    outputs = [
        encoder.run({key: steps[key][n] for key in SENSES.values() if key in steps})
        for n in range(len(steps["flow"]))
    ]
    touching = np.linalg.norm(steps["next_wrench"][:, :3], axis=1) > 1.5
    right = np.array([out["contact"][0] > 0 for out in outputs]) == touching
    scores: dict[str, Any] = {
        "steps": len(outputs),
        "contact_accuracy": round(float(right.mean()), 3),
    }
    misses_m = (
        np.array([out.get("remaining_m", np.zeros(3)) for out in outputs]) - steps["remaining_m"]
    )
    if (
        encoder.learnt["knows_goal"]
        and (near := np.linalg.norm(steps["remaining_m"], axis=1) < 0.035).any()
    ):
        scores["median_sideways_error_mm"] = round(
            1e3 * float(np.median(np.linalg.norm(misses_m[near, :2], axis=1))), 2
        )
    return scores


def train_multimodal(job: Job) -> dict[str, Any]:
    """Learn the representation from bags, from simulation, or from both."""
    options, losses = _Options.from_mapping(PRACTICE | job.settings), Losses()
    fusion = job.architecture_among(FUSIONS)
    job = job.filled(_STEPS, architecture=fusion, simulated=0 if job.data else _SIMULATED)
    if not (job.simulated or job.data):
        raise TactileError("Give bags, or leave --simulated out.")
    senses = [sense for sense in SENSES if sense in options.senses]
    steps = gather_steps(job, options, senses, losses)
    # The last fortieth is held out: whole moments in a row, since neighbours look alike.
    cut = len(steps["flow"]) - max(len(steps["flow"]) // 40, 1)
    fitted, held = (
        {name: values[rows] for name, values in steps.items()}
        for rows in (slice(cut), slice(cut, None))
    )
    shapes = {sense: steps[SENSES[sense]].shape[1:] for sense in senses}
    torch.manual_seed(job.seed)
    network = Representation(shapes, fusion)
    prepare(network, job, WEIGHTS_DIR / job.model_file.name)
    heads = Pretraining(network).to(memory_format=torch.channels_last)
    objectives = pretraining_losses(heads, senses, options.objectives, fitted, job.device)
    training.fit(heads, objectives, job.schedule(3e-3, 0.03), job.out)
    knows_goal = "goal" in options.objectives and bool(np.isfinite(fitted["remaining_m"]).any())
    learnt = {"shapes": shapes, "fusion": fusion, "knows_goal": knows_goal}
    card = job.card(
        fusion, learnt, f"{job.simulated} simulated steps and {len(bags_in(job.data))} bags", {}
    )
    training.export(network, example_inputs(shapes), network.outputs, card, job.model_file)
    scores = {
        "held_out": _held_out(Encoder(job.model_file, "multimodal"), held),
        "warnings": losses.summary(),
    }
    return job.finish(scores, card)
