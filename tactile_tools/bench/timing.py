"""Inputs and measurements that the benchmarks share."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any
from uuid import uuid4

import cv2

from tactile_core.arrays import Array
from tactile_core.profiles import SensorProfile
from tactile_sim.gel.gripper import SimulatedGel
from tactile_sim.gel.scripts import tour

FPS = 60


@cache
def clip(markers: bool, size_px: tuple[int, int] = (320, 240)) -> tuple[Array, list[Array]]:
    """A reference, and frames that are all in contact: the costliest kind."""
    profile = replace(SensorProfile(), size_px=size_px, m_per_px=0.02 / size_px[0])
    gel = SimulatedGel(profile, markers, seed=7)
    return gel.frame(None), [gel.frame(moment.load) for moment in tour(FPS, 7) if moment.load]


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


@contextmanager
def child(*words: str) -> Iterator[subprocess.Popen[bytes]]:
    """`python -m <words>`, ended when the block is."""
    process = subprocess.Popen([sys.executable, "-m", *words], stdout=subprocess.DEVNULL)
    try:
        yield process
    finally:
        process.terminate()
        process.wait()


def private_namespace() -> str:
    """One that no robot on the domain uses."""
    return f"/tactile_bench_{uuid4().hex[:8]}"


def peak_memory_mb(pid: int) -> float:
    """The most that a running process has had resident."""
    status = Path(f"/proc/{pid}/status").read_text()
    return round(int(status.partition("VmHWM:")[2].split()[0]) / 1024, 1)


def cpu_s(pid: int) -> float:
    """Processor time that a process has used."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
