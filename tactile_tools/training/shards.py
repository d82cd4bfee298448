"""Simulated training data, made in parallel in seeded shards that a resumed job finds again."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from uuid import uuid4

import numpy as np

from tactile_core.arrays import Array
from tactile_tools.workers import mapped

Columns = dict[str, Array]


def _shard(make: Callable[[int], Mapping[str, Array]], cache: Path | None, seed: int) -> Columns:
    file = cache / f"{seed}.npz" if cache else None
    if file and file.exists():
        with np.load(file) as stored:
            return dict(stored)
    columns = dict(make(seed))
    if file:
        file.parent.mkdir(parents=True, exist_ok=True)
        np.savez(draft := file.with_suffix(f".{uuid4().hex}.npz"), allow_pickle=False, **columns)
        draft.replace(file)
    return columns


def simulated_shards(
    make: Callable[[int], Mapping[str, Array]], seeds: Sequence[int], cache: Path | None
) -> Columns:
    """Each of `make`'s arrays, stacked over the seeds. They have one shape for every seed."""
    stacked: Columns = {}
    for index, shard in enumerate(
        mapped(partial(_shard, make, cache and cache.resolve()), seeds, "simulating")
    ):
        for name, array in shard.items():
            if not index:
                stacked[name] = np.empty((len(seeds), *array.shape), array.dtype)
            stacked[name][index] = array
    return stacked


def end_to_end(shards: Columns) -> Columns:
    """The rows of all shards, one after another."""
    return {name: values.reshape(-1, *values.shape[2:]) for name, values in shards.items()}
