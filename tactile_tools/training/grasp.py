"""`tactile train grasp`."""

from dataclasses import replace
from typing import Any

import numpy as np
import torch
from scipy.optimize import minimize

from tactile_core import training
from tactile_core.arrays import Array
from tactile_core.errors import TactileError
from tactile_core.jaws import CELL_M
from tactile_core.models import relabel
from tactile_perception.grasping.networks import GqCnn, GraspFcn, example_input, grasp_losses
from tactile_perception.grasping.odds import CLUES
from tactile_perception.grasping.planner import WEIGHTS_DIR
from tactile_tools.scoring.grasping import calibration_trials, score_grasps
from tactile_tools.training.job import Job
from tactile_tools.training.scenes import training_scenes, with_defaults
from tactile_tools.training.start import prepare

_TRIAL_SEED = 10**9  # beyond those of the training scenes
_STEPS = {"fcn": 16_000, "gqcnn": 5000}


def fitted_weights(table: Array, succeeded: Array) -> list[float]:
    """Logistic regression on the clues, each weight within its sign."""
    signed = table * np.where(succeeded, -1, 1)[:, None]
    bounds = [(0 if sign > 0 else None, 0 if sign < 0 else None) for sign in CLUES.values()]
    fit = minimize(
        lambda w: np.logaddexp(0, signed @ w).sum() + w @ w / 2, np.zeros(len(CLUES)), bounds=bounds
    )
    return [round(weight, 4) for weight in fit.x.tolist()]


def train_grasp(job: Job) -> dict[str, Any]:
    """Learn the analytic labels, then calibrate by physics, then score on other objects."""
    job = with_defaults(job, _STEPS)
    torch.manual_seed(job.seed)
    network = GraspFcn() if job.architecture == "fcn" else GqCnn()
    prepare(network, job, WEIGHTS_DIR / f"{job.architecture}.onnx")
    network.to(memory_format=torch.channels_last)
    scenes, unseen, data = training_scenes(job)
    if np.isnan(scenes["places_m"]).all():
        raise TactileError("No scene has a labelled grasp. Raise --simulated.")
    rate = 6e-3 if job.start == "scratch" else 1e-3
    training.fit(
        network, grasp_losses(network, scenes, job.device), job.schedule(rate, 0.03), job.out
    )
    card = job.card(str(job.architecture), {"cell_m": CELL_M}, data, {})
    example, free_axes = example_input(network)
    training.export(network, example, ["logits"], card, job.model_file, free_axes)
    settings: dict[str, Any] = {f"{job.architecture}_model": job.model_file}
    settings |= {} if job.architecture == "fcn" else {"method": "cem"}
    scene_count = int(job.simulated or 0)
    trials = calibration_trials(
        unseen, range(_TRIAL_SEED, _TRIAL_SEED + scene_count // 10 + 1), settings
    )
    if len(trials):
        odds = fitted_weights(trials[:, :-1], trials[:, -1])
        card = replace(
            card, preprocessing=card.preprocessing | {"odds": odds, "clues": list(CLUES)}
        )
        relabel(job.model_file, card)
    scores = score_grasps(unseen, range(scene_count // 20 + 1), "default", settings)
    return job.finish(scores, card)
