"""PyTouch's comparisons, by cross-validation on the user's data, each with a plot."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import cv2
import numpy as np

from tactile_core.arrays import Array
from tactile_core.errors import TactileError
from tactile_perception.touch.contact_training import TouchFrames, touch_logits
from tactile_tools.datasets import Origin
from tactile_tools.evaluation.labels import probability_scores
from tactile_tools.training.job import Job, folds, plot
from tactile_tools.training.touch import groups_of, held_out_logits, trained

Results = dict[str, dict[str, dict[str, Any]]]  # series -> case -> scores
_SIZES = (10, 50, 200)


class _Study:
    def __init__(
        self, job: Job, real: TouchFrames, origins: Sequence[Origin], simulated: TouchFrames | None
    ) -> None:
        self._job, self._real, self._origins, self._simulated = job, real, origins, simulated
        self._kinds = np.array([origin.profile for origin in origins])

    def _by_kind(self, logits: Array) -> dict[str, dict[str, Any]]:
        rows = {"all": np.ones(len(logits), bool)} | {
            str(k): self._kinds == k for k in np.unique(self._kinds)
        }
        return {
            kind: probability_scores(logits[at], self._real.touching[at])
            for kind, at in rows.items()
        }

    def _held_out(
        self, real: TouchFrames, simulated: TouchFrames | None, referenced: bool = False
    ) -> Array:
        return held_out_logits(self._job, real, self._origins, simulated, float(referenced))[
            int(referenced)
        ]

    def joint(self) -> Results:
        """One model per kind of sensor, against one for all"""
        single = np.full(len(self._real), np.nan)
        for kind in np.unique(self._kinds):
            rows = np.flatnonzero(self._kinds == kind)
            origins = [self._origins[row] for row in rows.tolist()]
            try:
                single[rows] = held_out_logits(
                    self._job, self._real[rows], origins, self._simulated, 0.0
                )[0]
            except TactileError:  # too little of this kind to split: it is left out of both
                continue
        joint = np.where(np.isnan(single), np.nan, self._held_out(self._real, self._simulated))
        return {"single": self._by_kind(single), "joint": self._by_kind(joint)}

    def reference(self) -> Results:
        """With and without a reference, on the frames that have one"""
        names = {False: "without reference", True: "with reference"}
        return {
            name: self._by_kind(
                np.where(
                    self._real.has_reference, self._held_out(self._real, self._simulated, r), np.nan
                )
            )
            for r, name in names.items()
        }

    def light(self) -> Results:
        """RGB light against monochrome, imitated by mixing the channels"""
        grey = _in_grey(self._real), self._simulated and _in_grey(self._simulated)
        return {
            "RGB": self._by_kind(self._held_out(self._real, self._simulated)),
            "monochrome": self._by_kind(self._held_out(*grey)),
        }

    def size(self) -> Results:
        """Accuracy against the number of training frames, for the same number of steps"""
        job, real = self._job, self._real
        ways = {
            "from scratch": (replace(job, start="scratch", layers="all"), None),
            "fine-tuned": (job, self._simulated),
        }
        results: Results = {name: {} for name in ways}
        for size in _SIZES:
            for name, (variant, simulated) in ways.items():
                logits, rng = np.full(len(real), np.nan), np.random.default_rng(job.seed)
                for train, test in folds(
                    groups_of(self._origins, job.split), real.touching, job.folds or 5, job.seed
                ):
                    classes = (train[real.touching[train] == label] for label in (True, False))
                    chosen = np.concatenate(
                        [rng.permutation(rows)[: size // 2] for rows in classes]
                    )
                    network = trained(variant, real[chosen], simulated, reference_share=0.0)
                    logits[test] = touch_logits(network, real[test], False)
                results[name][f"up to {size} frames"] = probability_scores(logits, real.touching)
        return results


def _in_grey(frames: TouchFrames) -> TouchFrames:
    mix = np.zeros((7, 7))
    mix[:3, :3] = mix[3:6, 3:6] = 1 / 3
    mix[6, 6] = 1
    return replace(frames, images=np.stack([cv2.transform(image, mix) for image in frames.images]))


def run_experiment(
    job: Job, real: TouchFrames, origins: Sequence[Origin], simulated: TouchFrames | None
) -> Results:
    """Run `job.experiment`, and draw experiment.png."""
    experiment = getattr(_Study(job, real, origins, simulated), str(job.experiment))
    results: Results = experiment()
    bars = {
        name: {case: scores["balanced_accuracy"] for case, scores in cases.items()}
        for name, cases in results.items()
    }
    plot(job.out / "experiment.png", f"{experiment.__doc__}\n(held out by {job.split})", bars)
    return results
