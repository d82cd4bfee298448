"""The processor's slip output over whole clips, real or simulated, for scoring and training."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tactile_core.arrays import Array
from tactile_core.profiles import SensorProfile
from tactile_drivers.recordings.footage import open_footage
from tactile_perception.touch.processor import TactileProcessor
from tactile_perception.touch.slip_window import FEATURES
from tactile_sim.gel.scripts import random_clip
from tactile_tools.datasets import LabelledClip

_INCIPIENT_STRAIN = 0.7  # beyond this share of what friction holds, most of the contact creeps


@dataclass(frozen=True)
class Trace:
    """One row per frame."""

    time_s: Array
    touching: Array
    alarm: Array
    features: Array  # the slip model's input; NaN where slip was out of the question
    slip: Array  # the truth, NaN where it is unknown
    incipient: Array

    @property
    def judged(self) -> Array:
        """The frames on which the slip model decides."""
        return np.asarray(~np.isnan(self.features[:, 0]))


def _trace(
    processor: TactileProcessor, frames: Iterable[tuple[Array, float, float, float]]
) -> Trace:
    rows = []
    for rgb, time_s, slip, incipient in frames:
        result = processor.process(rgb, time_s)
        features = processor.slip_detector.features if processor.slip_detector else None
        row = np.full(FEATURES, np.nan, np.float32) if features is None else features[0]
        rows.append((time_s, result.touch.touching, result.slip.slipping, row, slip, incipient))
    return Trace(*(np.array(column) for column in zip(*rows, strict=True)))


def real_trace(settings: Mapping[str, Any], clip: LabelledClip) -> Trace:
    """A recording, with the profile and the reference that its list gives."""
    settings = dict(settings)
    processor = TactileProcessor(
        settings.pop("profile", clip.origin.profile), clip.reference, **settings
    )
    footage = open_footage(clip.path, fps=clip.fps)
    shots = (shot for shot in footage if shot.stream == footage.streams[0])
    trace = _trace(
        processor,
        ((shot.rgb, shot.stamp_s, np.nan if clip.slip else 0.0, np.nan) for shot in shots),
    )
    if clip.slip_span_s:
        since_s = trace.time_s - trace.time_s[0]
        trace.slip[:] = (since_s >= clip.slip_span_s[0]) & (since_s <= clip.slip_span_s[1])
    return trace


def simulated_trace(settings: Mapping[str, Any], seed: int) -> Trace:
    """A random clip. Odd seeds have dots on the gel; one in five has no reference."""
    sensor, reference, frames = random_clip(seed, markers=bool(seed % 2))
    profile = replace(SensorProfile(), size_px=sensor.size_px, m_per_px=sensor.m_per_px)
    processor = TactileProcessor(profile, reference if seed % 5 else None, **settings)
    truth = (
        (rgb, m.time_s, float(m.slipping), float(m.strain > _INCIPIENT_STRAIN)) for rgb, m in frames
    )
    return _trace(processor, truth)
