"""Timing a call in this process."""

import os
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import cv2

from tactile_core.arrays import Array

FPS = 60


@contextmanager
def one_core() -> Iterator[None]:
    """Pin this thread, and keep OpenCV and PyTorch to it."""
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(1)
    cores, threads = os.sched_getaffinity(0), cv2.getNumThreads()
    os.sched_setaffinity(0, {max(cores)})
    cv2.setNumThreads(1)
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)
        cv2.setNumThreads(threads)


def mean_ms(process: Callable[[Any, float], object], inputs: Sequence[Any] | Array) -> float:
    """Mean time per input: the best of three passes, since other programs only ever add time."""
    passes_ms = []
    for _ in range(3):
        began_s = time.perf_counter()
        for index, item in enumerate(inputs):
            process(item, index / FPS)
        passes_ms.append(1e3 * (time.perf_counter() - began_s) / len(inputs))
    return round(min(passes_ms), 3)


def compared(ours: dict[str, float], name: str, theirs_ms: float) -> dict[str, float]:
    """Our figures, a baseline's time, and how many times faster `ms` is."""
    return ours | {f"{name}_ms": theirs_ms, "ratio": round(theirs_ms / ours["ms"], 1)}
