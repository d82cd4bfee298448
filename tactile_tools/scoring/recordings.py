"""Touch, ellipses and slip against the labels of real recordings."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import cv2
import numpy as np

from tactile_core.arrays import Array
from tactile_core.errors import TactileError
from tactile_perception.touch.processor import TactileProcessor
from tactile_tools.datasets import LabelledFrame, labelled_clips, labelled_frames
from tactile_tools.evaluation.labels import Confusion
from tactile_tools.scoring.traces import real_trace
from tactile_tools.workers import mapped

_DRIFT = 0.1


def _drifted(rgb: Array) -> list[Array]:
    """Brighter, darker, and brighter on one side and darker on the other."""
    ramp = np.linspace(1 - _DRIFT, 1 + _DRIFT, rgb.shape[1])[:, None]
    return [cv2.convertScaleAbs(rgb * gain) for gain in (1 + _DRIFT, 1 - _DRIFT, ramp)]


def _cases(frame: LabelledFrame) -> list[tuple[str, Array, Array | None]]:
    cases: list[tuple[str, Array, Array | None]] = [("without_reference", frame.rgb, None)]
    if frame.reference is not None:
        cases.append(("with_reference", frame.rgb, frame.reference))
        cases += [("with_reference_and_drift", rgb, frame.reference) for rgb in _drifted(frame.rgb)]
    return cases


def score_frames(data: Path, only: Sequence[str], settings: Mapping[str, Any]) -> dict[str, Any]:
    """Each frame is judged alone, by a new processor."""
    touch: dict[str, dict[str, Confusion]] = defaultdict(lambda: defaultdict(Confusion))
    errors: dict[str, dict[str, list[tuple[float, float]]]] = defaultdict(lambda: defaultdict(list))
    options = {name: value for name, value in settings.items() if name != "profile"}
    for frame in labelled_frames(data, only):
        for case, rgb, reference in _cases(frame):
            profile = settings.get("profile", frame.origin.profile)
            result = TactileProcessor(profile, reference, **options).process(rgb, 0.0)
            for group in ("all", frame.origin.sensor):
                touch[case][group].add(frame.touch, result.touch.touching)
            if frame.circle_px:
                x, y, radius = frame.circle_px
                error = (1.0, 1.0)  # a missed contact counts as wholly wrong
                for c in result.contacts[:1]:
                    found_radius = math.sqrt(c.semi_major_px * c.semi_minor_px)
                    error = (
                        math.dist(c.center_px, (x, y)) / radius,
                        abs(found_radius / radius - 1),
                    )
                errors[case][frame.origin.sensor].append(error)
    if not touch:
        raise TactileError(f"No labelled frame of {data} was chosen. Check --only.")
    return {
        case: {
            "touch": groups.pop("all").figures(),
            "touch_accuracy_by_sensor": {
                name: c.figures()["accuracy"] for name, c in groups.items()
            },
            "ellipse_errors_in_radii": {
                name: {
                    "circles": len(pairs),
                    "median_centre": round(median(pair[0] for pair in pairs), 3),
                    "median_radius": round(median(pair[1] for pair in pairs), 3),
                }
                for name, pairs in errors[case].items()
            },
        }
        for case, groups in touch.items()
    }


def score_clips(data: Path, only: Sequence[str], settings: Mapping[str, Any]) -> dict[str, Any]:
    """A trial is an alarm if any of its fingers raised one, which needs contact."""
    clips = list(labelled_clips(data, only))
    if not clips:
        raise TactileError(f"No labelled clip of {data} was chosen. Check --only.")
    alarms: dict[str, bool] = defaultdict(bool)
    for clip, trace in zip(
        clips, mapped(partial(real_trace, settings), clips, "clips"), strict=True
    ):
        alarms[clip.origin.sequence] |= bool(trace.alarm.any())
    groups: dict[str, Confusion] = defaultdict(Confusion)
    for sequence, clip in {clip.origin.sequence: clip for clip in clips}.items():
        groups[clip.origin.sensor].add(clip.slip, alarms[sequence])
    return {"trials_by_sensor": {name: confusion.figures() for name, confusion in groups.items()}}
