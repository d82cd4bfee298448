"""`tactile train touch`."""

from collections.abc import Callable, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import torch

from tactile_core import training
from tactile_core.arrays import Array
from tactile_core.errors import TactileError
from tactile_perception.touch.contact_network import ContactNet
from tactile_perception.touch.contact_training import TouchFrames, touch_logits, touch_losses
from tactile_perception.touch.resnets import TouchResNet
from tactile_perception.touch.views import COARSE_PX
from tactile_tools.datasets import Origin, labelled_frames
from tactile_tools.evaluation.labels import probability_scores
from tactile_tools.training.job import Job, check_both_classes, folds
from tactile_tools.training.start import prepare
from tactile_tools.training.touch_data import real_frames, simulated_frames

Network = ContactNet | TouchResNet
ARCHITECTURES: dict[str, Callable[[], Network]] = {"joint": ContactNet, "resnet18": TouchResNet}
_SEEDS_PER_JOB = 100_000


def with_defaults(job: Job) -> Job:
    """With data, fine-tune for seconds; without, or from scratch, train the whole network."""
    architecture = job.architecture_among(ARCHITECTURES)
    start = job.start or ("pretrained" if job.data else "scratch")
    long = start == "scratch" and architecture == "joint"
    simulated = 144_000 if long or not job.data else 1000 if architecture == "joint" else 0
    return job.filled(
        36_000 if long else 300,
        architecture=architecture,
        start=start,
        layers="all" if start == "scratch" else "few",
        simulated=simulated,
    )


def starting_network(job: Job) -> Network:
    """The network before training, with the layers that stay as they are frozen."""
    torch.manual_seed(job.seed)
    network = ARCHITECTURES[str(job.architecture)]()
    prepare(network, job)
    return network.to(memory_format=torch.channels_last)


def trained(
    job: Job,
    real: TouchFrames | None,
    simulated: TouchFrames | None,
    run_dir: Path | None = None,
    reference_share: float = 0.5,
) -> Network:
    """Train one network. Simulated frames keep a fine-tuned one from forgetting contacts."""
    network, scratch = starting_network(job), job.start == "scratch"
    batch = 64 if scratch and simulated else 32
    real_count = 0 if not real else batch if not simulated else 5 if scratch else 16
    parts = [
        (f, n) if f else None for f, n in ((real, real_count), (simulated, batch - real_count))
    ]
    rate = 6e-3 if scratch and job.architecture == "joint" else 1e-3
    losses = touch_losses(network, parts[0], parts[1], job.device, reference_share)
    training.fit(network, losses, job.schedule(rate), run_dir)
    return network


def groups_of(origins: Sequence[Origin], split: str) -> list[str]:
    """What keeps rows together in cross-validation."""
    return [str(row) if split == "frame" else getattr(o, split) for row, o in enumerate(origins)]


def held_out_logits(
    job: Job,
    real: TouchFrames,
    origins: Sequence[Origin],
    simulated: TouchFrames | None,
    reference_share: float = 0.5,
) -> Array:
    """2xN: each frame's logit without and with its reference, from a network that never saw it."""
    logits = np.full((2, len(real)), np.nan)
    for train, test in folds(
        groups_of(origins, job.split), real.touching, job.folds or 5, job.seed
    ):
        network = trained(job, real[train], simulated, reference_share=reference_share)
        logits[:, test] = [
            touch_logits(network, real[test], referenced) for referenced in (False, True)
        ]
    return logits


def _both_ways(logits: Array, frames: TouchFrames) -> dict[str, Any]:
    alone, referenced = ~frames.needs_reference, frames.has_reference
    return {
        "without_reference": probability_scores(logits[0, alone], frames.touching[alone]),
        "with_reference": probability_scores(logits[1, referenced], frames.touching[referenced]),
    }


def train_touch(job: Job) -> dict[str, Any]:
    """Make or read the data, train, calibrate, export and score."""
    job = with_defaults(job)
    starting_network(job)  # a bad model file is refused before any long work
    columns, origins, backgrounds = real_frames(
        chain(*(labelled_frames(path, job.only) for path in job.data))
    )
    real = TouchFrames(*columns) if columns else None
    if job.data:
        check_both_classes(real.touching if real else np.zeros(0, bool), "touch")
    elif job.folds or job.experiment or not job.simulated:
        raise TactileError("That needs labelled data. Give its folder, bag or CSV file.")
    job.claim(*columns)
    first_seed, cache = job.seed * _SEEDS_PER_JOB, job.out / "simulated"
    # Under cross-validation the simulator must not show a network the sensors that it is tested on.
    lit_by = () if job.folds or job.experiment else backgrounds
    simulated = (
        TouchFrames(*simulated_frames(job.simulated, first_seed + 100, lit_by, cache))
        if job.simulated
        else None
    )
    scores: dict[str, Any] = {}
    if job.experiment and real:
        from tactile_tools.training.experiments import run_experiment  # which imports this module

        scores = run_experiment(job, real, origins, simulated)
    else:
        if job.folds and real:
            scores[f"held_out_by_{job.split}"] = _both_ways(
                held_out_logits(job, real, origins, simulated), real
            )
        network = trained(job, real, simulated, job.out)
        if simulated and isinstance(network, ContactNet):
            scores["simulated_unseen"] = _calibrated(
                network, first_seed, max(len(simulated) // 50, 500)
            )
        if real:
            scores["training_frames"] = _both_ways(
                np.array([touch_logits(network, real, r) for r in (False, True)]), real
            )
        data = f"{len(simulated or ())} simulated and {len(real or ())} real frames"
        card = job.card(
            str(job.architecture), {"size_px": COARSE_PX, "input": "contact_input"}, data, scores
        )
        outputs = ["touch", "contact"] if isinstance(network, ContactNet) else ["touch"]
        example = np.random.default_rng(0).integers(0, 256, (1, *COARSE_PX[::-1], 7), np.uint8)
        example[..., 6] = 1
        training.export(network, example, outputs, card, job.model_file)
    return job.finish(scores)


def _calibrated(network: ContactNet, first_seed: int, count: int) -> dict[str, Any]:
    """Fit the temperature on half of some fresh frames, and score on the other half."""
    fresh = TouchFrames(*simulated_frames(min(2 * count, 20_000), first_seed))
    fitted, scored = (fresh[rows] for rows in np.array_split(np.arange(len(fresh)), 2))
    fitted = fitted[~fitted.needs_reference]
    logits = np.concatenate([touch_logits(network, fitted, r) for r in (False, True)])
    training.calibrate(network.touch, logits, np.tile(fitted.touching, 2))
    return _both_ways(np.array([touch_logits(network, scored, r) for r in (False, True)]), scored)
