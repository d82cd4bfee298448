"""Real and simulated frames in the form that the touch models train on."""

from collections.abc import Iterable, Sequence
from functools import partial
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

from tactile_core.arrays import Array
from tactile_core.images import resized
from tactile_perception.touch.views import COARSE_PX, FINE_PX, landscape
from tactile_sim.gel.examples import examples
from tactile_tools.datasets import LabelledFrame, Origin
from tactile_tools.training.shards import simulated_shards

_SHARD_FRAMES = 500
_BACKGROUNDS_PER_SENSOR = 32
# images, touching, has_reference, needs_reference, has_mask: the fields of `TouchFrames`.
Columns = tuple[Array, ...]


def _stacked(rgb: Array, reference: Array, mask: Array) -> Array:
    return np.dstack(
        [resized(landscape(image, FINE_PX), COARSE_PX) for image in (rgb, reference, mask)]
    )


def real_frames(frames: Iterable[LabelledFrame]) -> tuple[Columns, list[Origin], list[list[Array]]]:
    """The columns, each row's origin, and each sensor's no-contact frames for the simulator."""
    rows, origins = [], []
    backgrounds: dict[str, list[Array]] = {}
    for frame in frames:
        mask = np.zeros(frame.rgb.shape[:2], np.uint8)
        if frame.circle_px:
            x, y, radius = (round(16 * value) for value in frame.circle_px)
            cv2.circle(mask, (x, y), radius - 8, (255,), -1, cv2.LINE_8, 4)
        referenced = frame.reference is not None
        image = _stacked(frame.rgb, frame.rgb if frame.reference is None else frame.reference, mask)
        rows.append(
            (image, frame.touch, referenced, False, bool(frame.circle_px) or not frame.touch)
        )
        origins.append(frame.origin)
        if (
            not frame.touch
            and len(kept := backgrounds.setdefault(frame.origin.sensor, []))
            < _BACKGROUNDS_PER_SENSOR
        ):
            kept.append(landscape(frame.rgb, FINE_PX))
    return (
        tuple(np.array(column) for column in zip(*rows, strict=True)),
        origins,
        list(backgrounds.values()),
    )


def _shard(backgrounds: Sequence[Sequence[Array]], seed: int) -> dict[str, Array]:
    drawn = islice(examples(seed, backgrounds), _SHARD_FRAMES)
    rows = [(_stacked(e.rgb, e.reference, e.contact), e.needs_reference) for e in drawn]
    images, faint = (np.array(column) for column in zip(*rows, strict=True))
    return {"images": images, "faint": faint}


def simulated_frames(
    count: int,
    first_seed: int,
    backgrounds: Sequence[Sequence[Array]] = (),
    cache: Path | None = None,
) -> Columns:
    """At least `count` frames, in seeded shards that `cache` keeps for a resumed job."""
    seeds = range(first_seed, first_seed - (-count // _SHARD_FRAMES))
    shards = simulated_shards(partial(_shard, backgrounds), seeds, cache)
    images, faint = shards["images"], shards["faint"]
    frames, always = images.reshape(-1, *images.shape[2:]), np.ones(faint.size, bool)
    return frames, np.asarray(frames[..., 6].any((1, 2))), always, faint.ravel(), always
