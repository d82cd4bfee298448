"""`tactile train foot-tilt`."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from tactile_core.arrays import Array
from tactile_core.errors import TactileError
from tactile_core.pads import PadProfile
from tactile_core.parameters import parameter
from tactile_drivers.pads.node import PadKind
from tactile_perception.pads.tilt import METHODS, PAPER_WINDOW, FootTiltEstimator
from tactile_sim.feet import LIFTED_READINGS, SwayingBiped
from tactile_tools.foot_data import Source, sources, tilt_recording
from tactile_tools.training.job import Job, groups_in_turn

Recording = tuple[Array, Array]
_WINDOWS = (1, 2, 3, 5, 10, 20, 30, 40, 50)
_SIMULATED = 40


@dataclass(frozen=True)
class _Options(PadKind):
    window: int = parameter(PAPER_WINDOW, "Readings that the paper's models see.", limits=(1, 500))
    methods: tuple[str, ...] = parameter(METHODS, "Those that an experiment tries.", item=str)


def group_names(found: Sequence[Source], split: str) -> list[str]:
    """What keeps recordings together."""
    if split not in ("sequence", "day", "surface"):
        raise TactileError("Feet are split by sequence (the recording), day or surface.")
    return [getattr(source, "recording" if split == "sequence" else split) for source in found]


def grouped_means(found: Sequence[Source], values: Sequence[Array], name: str) -> dict[str, Any]:
    """The mean over all rows, and over those of each surface and day."""
    scores: dict[str, Any] = {
        name: round(float(np.concatenate(values).mean()), 3),
        "rows": sum(map(len, values)),
    }
    for kind in ("surface", "day"):
        for group in sorted({getattr(source, kind) for source in found} - {""}):
            rows = np.concatenate(
                [
                    v
                    for v, source in zip(values, found, strict=True)
                    if getattr(source, kind) == group
                ]
            )
            scores.setdefault(f"by_{kind}", {})[group] = round(float(rows.mean()), 3)
    return scores


def _held_out(
    job: Job, found: Sequence[Source], recordings: Sequence[Recording], **how: Any
) -> dict[str, Any]:
    errors = [np.zeros(0)] * len(found)
    for fitted, held in groups_in_turn(np.array(group_names(found, job.split)), job.folds or 3):
        model = FootTiltEstimator.fit([recordings[n] for n in fitted], seed=job.seed, **how)
        for n in held:
            errors[n] = np.square(model.predict(recordings[n][0]) - recordings[n][1]).mean(1)
    return grouped_means(found, errors, "squared_error")


def _papers_protocol(
    recordings: Sequence[Recording], method: str, window: int, profile: PadProfile, seed: int
) -> float:
    """Overlapping windows, shuffled 80/20 and labelled by their first row. It leaks."""
    from tactile_perception.pads.paper_models import fit_paper_model

    inputs = FootTiltEstimator.fit(
        [(p[:2], a[:2]) for p, a in recordings], "ridge", profile, window
    ).inputs
    rows = np.concatenate([inputs.rows(pads)[window - 1 :] for pads, _ in recordings])
    truth = np.concatenate(
        [acceleration[: max(len(acceleration) - window + 1, 0)] for _, acceleration in recordings]
    )
    held = np.random.default_rng(seed).random(len(rows)) < 0.2
    regress = fit_paper_model(method, rows[~held], truth[~held], window, seed)
    return round(float(np.square(regress(rows[held]) - truth[held]).mean()), 3)


def _plot(path: Path, errors: dict[str, dict[int, float]]) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    for method, line in errors.items():
        axes.plot(
            list(line), list(line.values()), "--" if method == "adaptive" else "o-", label=method
        )
    axes.set(
        xlabel="readings in the window", ylabel="held-out squared error, (m/s²)²", yscale="log"
    )
    axes.legend()
    figure.savefig(path, dpi=110)


def _experiment(
    job: Job, options: _Options, found: Sequence[Source], recordings: Sequence[Recording]
) -> dict[str, Any]:
    profile = PadProfile.load(options.pad_profile)
    if job.experiment == "shuffled":
        return {
            m: _papers_protocol(recordings, m, options.window, profile, job.seed)
            for m in options.methods
            if m != "adaptive"
        }
    if job.experiment == "methods":
        return {
            m: _held_out(job, found, recordings, method=m, profile=profile, window=options.window)
            for m in options.methods
        }
    if job.experiment != "windows":
        raise TactileError("foot-tilt has the experiments methods, windows and shuffled.")
    errors = {}
    for method in options.methods:
        windows = _WINDOWS[:1] if method == "adaptive" else _WINDOWS  # it has no window
        line = [
            _held_out(job, found, recordings, method=method, profile=profile, window=w)[
                "squared_error"
            ]
            for w in windows
        ]
        errors[method] = dict(zip(_WINDOWS, np.resize(line, len(_WINDOWS)).tolist(), strict=True))
    _plot(job.out / "experiment.png", errors)
    return errors


def train_foot_tilt(job: Job) -> dict[str, Any]:
    """Score with whole recordings held out, and then fit on all of them."""
    options, method = _Options.from_mapping(job.settings), job.architecture or METHODS[0]
    profile = PadProfile.load(options.pad_profile)
    found = list(sources(job.data, "orientation", job.only))
    recordings = [tilt_recording(source, profile) for source in found]
    for number in range(
        (0 if job.data else _SIMULATED) if job.simulated is None else job.simulated
    ):
        found.append(Source(Path(), f"simulated {number}", "simulated"))
        recordings.append(
            SwayingBiped(profile, [1, job.seed, number]).recording(
                1200, LIFTED_READINGS * (number % 2)
            )
        )
    several = len(set(group_names(found, job.split))) > 1
    if not recordings or (job.experiment in ("methods", "windows") and not several):
        raise TactileError(
            "There are too few recordings. A comparison needs two groups, so that one can be "
            "held out."
        )
    job.claim(*(pads for pads, _ in recordings))
    if job.experiment:
        return job.finish(_experiment(job, options, found, recordings))
    how: dict[str, Any] = {"method": method, "profile": profile, "window": options.window}
    began_s, model = time.monotonic(), FootTiltEstimator.fit(recordings, seed=job.seed, **how)
    scores: dict[str, Any] = {"fit_s": round(time.monotonic() - began_s, 1)}
    scores["held_out"] = (
        _held_out(job, found, recordings, **how) if several else "There is only one recording."
    )
    if method not in ("forest", "lstm"):  # these two are scored, but have no model file
        model.save(job.model_file, job.card(method, {}, f"{len(recordings)} recordings", scores))
    return job.finish(scores)
