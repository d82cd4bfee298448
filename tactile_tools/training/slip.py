"""`tactile train slip`."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, groupby
from pathlib import Path
from typing import Any

import numpy as np
import torch

from tactile_core import training
from tactile_core.arrays import Array
from tactile_core.errors import TactileError
from tactile_core.images import resized
from tactile_drivers.recordings.footage import open_footage
from tactile_perception.touch.resnets import CLIP_SIDE_PX, SlipResNet
from tactile_perception.touch.slip_network import SlipNet
from tactile_perception.touch.slip_training import Moments, Trial, peak_logit, slip_losses
from tactile_perception.touch.slip_window import FEATURES
from tactile_tools.datasets import LabelledClip, labelled_clips
from tactile_tools.evaluation.labels import probability_scores
from tactile_tools.scoring.traces import Trace, real_trace, simulated_trace
from tactile_tools.training.job import Job, check_both_classes, folds
from tactile_tools.training.start import prepare
from tactile_tools.workers import mapped

ARCHITECTURES = ("window", "resnet18", "resnet3d")
_FIRST_SEED = 1_000_000  # scoring uses the seeds below
_SEEDS_PER_JOB = 1_000_000


def _with_defaults(job: Job) -> Job:
    architecture = job.architecture_among(ARCHITECTURES)
    if job.experiment:
        raise TactileError("The experiments are for `tactile train touch`.")
    window = architecture == "window"
    if not job.data and (job.folds or not window or job.simulated == 0):
        raise TactileError("That needs labelled clips. Give their folder or CSV file.")
    start = job.start or ("pretrained" if job.data else "scratch")
    long = start == "scratch" and window
    job = job.filled(
        4000 if long else 300,
        architecture=architecture,
        start=start,
        layers="all" if start == "scratch" else "few",
        simulated=2000 if long else 60,
        frames=12,
    )
    return replace(job, frames=None) if window else replace(job, simulated=0)


def _starting_network(job: Job) -> SlipNet | SlipResNet:
    torch.manual_seed(job.seed)
    network = SlipResNet(job.frames, job.architecture == "resnet3d") if job.frames else SlipNet()
    prepare(network, job)
    return network


def _candidates(frames: int | None, clip: LabelledClip) -> Array:
    """The moments of a clip that may show its label: window summaries, or frames in contact."""
    trace = real_trace({}, clip)
    possible = (trace.touching if frames else trace.judged) & ((trace.slip != 0) | (not clip.slip))
    if not frames:
        return trace.features[possible]
    footage = open_footage(clip.path, fps=clip.fps)
    shots = (shot for shot in footage if shot.stream == footage.streams[0])
    side_px = (CLIP_SIDE_PX, CLIP_SIDE_PX)
    kept = [resized(shot.rgb, side_px) for shot, keep in zip(shots, possible, strict=True) if keep]
    return np.array(kept, np.uint8).reshape(-1, *side_px, 3)


def _moments(traces: Sequence[Trace]) -> Moments | None:
    if not traces:
        return None
    columns = (
        [getattr(t, name)[t.judged] for t in traces] for name in ("features", "slip", "incipient")
    )
    return Moments(*(np.concatenate(column).astype(np.float32) for column in columns))


def _trained(
    job: Job, trials: Sequence[Trial], moments: Moments | None, run_dir: Path | None = None
) -> SlipNet | SlipResNet:
    network = _starting_network(job)
    rate = 4e-3 if job.start == "scratch" and not job.frames else 1e-3
    losses = slip_losses(network, trials, moments, job.frames, job.device)
    training.fit(network, losses, job.schedule(rate, 0.1), run_dir)
    return network


def train_slip(job: Job) -> dict[str, Any]:
    """Simulated clips teach when slip starts; a real trial says only whether it ever did."""
    job = _with_defaults(job)
    _starting_network(job)  # a bad model file is refused before any long work
    clips = sorted(
        chain(*(labelled_clips(p, job.only) for p in job.data)), key=lambda c: c.origin.sequence
    )
    if job.data:
        check_both_classes(np.array([clip.slip for clip in clips], bool), "slip")
    job.claim(np.array([f"{clip.path} {clip.slip}" for clip in clips], str))
    read = zip(clips, mapped(partial(_candidates, job.frames), clips, "reading"), strict=True)
    fingers = [list(group) for _, group in groupby(read, lambda pair: pair[0].origin.sequence)]
    trials = [Trial([moments for _, moments in f if len(moments)], f[0][0].slip) for f in fingers]
    labels = np.array([trial.slip for trial in trials], bool)

    first = _FIRST_SEED + job.seed * _SEEDS_PER_JOB
    seeds = range(first, first + int(job.simulated or 0))
    traces = list(mapped(partial(simulated_trace, {}), seeds, "simulating"))
    spare = len(traces) // 10
    moments, fitted, unseen = (
        _moments(t) for t in (traces[2 * spare :], traces[:spare], traces[spare : 2 * spare])
    )
    if not moments and not any(trial.fingers for trial in trials):
        raise TactileError("No clip shows a contact that moves. Check them with `tactile eval`.")

    scores: dict[str, Any] = {}
    if job.folds:
        split = "sequence" if job.split == "frame" else job.split
        logits = np.full(len(trials), np.nan)
        for train, test in folds(
            [getattr(f[0][0].origin, split) for f in fingers], labels, job.folds, job.seed
        ):
            network = _trained(job, [trials[row] for row in train], moments)
            logits[test] = [peak_logit(network, trials[row], job.frames) for row in test]
        scores[f"trials_held_out_by_{split}"] = probability_scores(logits, labels)
    network = _trained(job, trials, moments, job.out).cpu()
    if isinstance(network, SlipNet) and fitted and unseen:
        for index, (name, head) in enumerate(
            (("slip", network.slip), ("incipient", network.incipient))
        ):

            def logits_of(some: Moments, index: int = index) -> Array:
                return network(torch.from_numpy(some.features))[index].detach().numpy()[:, 0]

            training.calibrate(head, logits_of(fitted), getattr(fitted, name) > 0)
            scores[f"{name}_on_unseen_simulated_frames"] = probability_scores(
                logits_of(unseen), getattr(unseen, name) > 0
            )
    if trials:
        scores["training_trials"] = probability_scores(
            np.array([peak_logit(network, t, job.frames) for t in trials]), labels
        )

    data = f"{len(traces)} simulated clips and {len(trials)} real trials"
    if job.frames:
        preprocessing = {"input": "clip", "frames": job.frames, "side_px": CLIP_SIDE_PX}
        example: Array = np.full((1, job.frames, CLIP_SIDE_PX, CLIP_SIDE_PX, 3), 100, np.uint8)
    else:
        preprocessing, example = {"input": "SlipWindow"}, np.ones((1, FEATURES), np.float32)
    card = job.card(str(job.architecture), preprocessing, data, scores)
    training.export(
        network, example, ["slip"] if job.frames else ["slip", "incipient"], card, job.model_file
    )
    return job.finish(scores)
