"""`tactile train peg`: a policy on a frozen representation."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
import torch

from manipulation_policies.insertion.inputs import SENSES
from manipulation_policies.insertion.network import PegNet, Representation
from manipulation_policies.insertion.policy import WEIGHTS_DIR, Encoder, Pushing
from manipulation_policies.insertion.reinforcement import ALGORITHMS, CodedEnv, Learner
from manipulation_policies.insertion.ros_env import RobotTask, RosPegEnv
from tactile_core import training
from tactile_core.arrays import Array
from tactile_core.parameters import parameter
from tactile_drivers.recordings.bags import Losses
from tactile_sim.peg.env import PegEnv
from tactile_sim.peg.world import PegTask
from tactile_tools.scoring.peg import score_peg
from tactile_tools.training.job import Job
from tactile_tools.training.multimodal import PRACTICE, PegData, example_inputs, gather_steps
from tactile_tools.training.peg_data import TRAINING_SEEDS

_STEPS, _SHOWN_STEPS = 30_000, 80_000


@dataclass(frozen=True)
class _Options(PegData, Pushing):
    representation: str = parameter(
        "", "A file from `tactile train multimodal`; empty for the shipped one."
    )
    robot: bool = parameter(False, "Practise on a robot, over ROS topics and through its gate.")


def _codes(network: Representation, steps: dict[str, Array], senses: tuple[str, ...]) -> Array:
    parts = zip(
        *(torch.from_numpy(steps[SENSES[sense]]).split(256) for sense in senses), strict=True
    )
    with torch.no_grad():
        return torch.cat(
            [network(*part, torch.ones(len(part[0]), len(senses)))[0] for part in parts]
        ).numpy()


def train_peg(job: Job) -> dict[str, Any]:
    """Start from demonstrations or an earlier policy, if any, and then reinforce."""
    on_robot = {
        name: job.settings[name]
        for name in job.settings.keys() & {*RobotTask.declarations(), "namespace", "use_sim_time"}
    }
    options = _Options.from_mapping(
        PRACTICE
        | {
            n: v
            for n, v in job.settings.items()
            if n in _Options.declarations() or n not in on_robot
        }
    )
    algorithm = job.architecture_among(ALGORITHMS)
    untaught = job.start in (None, "scratch") and not job.data and not options.robot
    job = job.filled(_STEPS, architecture=algorithm, layers=None, simulated=_SHOWN_STEPS * untaught)
    start, shown = str(job.start), job.simulated
    if start == "scratch":
        source = Path(options.representation or WEIGHTS_DIR / "multimodal.onnx").expanduser()
    else:
        source = WEIGHTS_DIR / "peg.onnx" if start == "pretrained" else Path(start)
    encoder = Encoder(source, "multimodal" if start == "scratch" else "peg")
    on_robot["senses"] = encoder.senses
    learnt, losses = encoder.learnt, Losses()
    env: gymnasium.Env[Any, Array] = (
        RosPegEnv(**on_robot)
        if options.robot
        else PegEnv(
            "rgb" in encoder.senses or "depth" in encoder.senses, **options.values_of(PegTask)
        )
    )
    with env:
        env.np_random = np.random.default_rng([TRAINING_SEEDS, job.seed])
        learner = Learner(
            algorithm, CodedEnv(env, encoder, options), job.seed, bool(shown or job.data)
        )
        network = PegNet(Representation(learnt["shapes"], learnt["fusion"]), learner.actor).eval()
        training.load_weights(network.representation if start == "scratch" else network, source)
        learner.spread = learnt.get("spread", learner.spread)
        if shown or job.data:
            steps = gather_steps(job, options, encoder.senses, losses)
            schedule = training.Schedule(
                max(min(len(steps["flow"]) // 12, 6000), 200), 2e-3, job.seed
            )
            learner.clone(
                _codes(network.representation, steps, encoder.senses), steps["meant_m"], schedule
            )
        else:
            job.claim()
        learner.improve(int(job.steps or 0), job.out / "checkpoint.pt")
    data = (
        f"{shown} simulated steps shown and {job.steps} practised, on: {encoder.model.card.command}"
    )
    card = job.card(algorithm, learnt | {"spread": learner.spread}, data, {})
    training.export(
        network, example_inputs(learnt["shapes"]), network.outputs, card, job.model_file
    )
    scores: dict[str, Any] = {"warnings": losses.summary()}
    if not options.robot and "gel" not in encoder.senses:
        seeds = range(TRAINING_SEEDS // 2 + 1, TRAINING_SEEDS // 2 + 11)
        scores["simulated_unseen"] = score_peg(seeds, "default", {"peg_model": job.model_file})
    return job.finish(scores, card)
