"""`tactile train foot-edge`."""

from typing import Any

import numpy as np

from tactile_core.dense import DenseNet
from tactile_core.errors import TactileError
from tactile_core.pads import PadProfile
from tactile_drivers.pads.node import PadKind
from tactile_perception.pads.edges import METHODS, EdgeEstimator
from tactile_tools.foot_data import edge_recording, sources
from tactile_tools.training.foot_tilt import group_names, grouped_means
from tactile_tools.training.job import Job, groups_in_turn


def train_foot_edge(job: Job) -> dict[str, Any]:
    """Score every method with whole recordings held out, and fit the chosen one on all of them."""
    profile = PadProfile.load(PadKind.from_mapping(job.settings).pad_profile)
    if not (found := list(sources(job.data, "edge", job.only))):
        raise TactileError("Give recordings with labelled edges.")
    recordings = [edge_recording(source, profile) for source in found]
    groups = group_names(found, job.split)

    def fitted(rows: Any, method: str) -> EdgeEstimator:
        loads = np.concatenate([recordings[n][0] for n in rows])
        directions = [d for n in rows for d in recordings[n][1]]
        return EdgeEstimator.fit(loads, directions, profile, method, job.seed)

    model = fitted(range(len(found)), chosen := job.architecture or METHODS[0])
    job.claim(*(loads for loads, _ in recordings))
    scores: dict[str, Any] = {}
    for method in METHODS if len(set(groups)) > 1 else ():
        right = [np.zeros(0)] * len(found)
        for rows, held in groups_in_turn(np.array(groups), job.folds or 5):
            trial = fitted(rows, method)
            for n in held:
                right[n] = np.equal(trial.predict(recordings[n][0]), recordings[n][1])
        by_file = {
            source.path.name: round(float(hits.mean()), 3)
            for source, hits in zip(found, right, strict=True)
        }
        scores[method] = grouped_means(found, right, "held_out_accuracy") | {"by_file": by_file}
    if isinstance(model.scores, DenseNet):  # a forest is scored, but has no model file
        inputs = {"pads": profile.pads.tolist(), "channels": profile.channels, "even": model.even}
        model.scores.save(
            job.model_file, job.card(chosen, inputs, f"{len(found)} recordings", scores)
        )
    return job.finish(scores)
