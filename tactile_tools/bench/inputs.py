"""Simulated inputs that the benchmarks share."""

from dataclasses import replace
from functools import cache

from tactile_core.arrays import Array
from tactile_core.depth import Intrinsics
from tactile_core.profiles import SensorProfile
from tactile_sim.gel.scripts import tour
from tactile_sim.gel.sensor import SimulatedGel
from tactile_sim.objects.staging import Staging
from tactile_tools.bench.timing import FPS

SEED = 900


@cache
def clip(markers: bool, size_px: tuple[int, int] = (320, 240)) -> tuple[Array, list[Array]]:
    """A reference, and frames that are all in contact: the costliest kind."""
    profile = replace(SensorProfile(), size_px=size_px, m_per_px=0.02 / size_px[0])
    gel = SimulatedGel(profile, markers, seed=7)
    return gel.frame(None), [gel.frame(moment.load) for moment in tour(FPS, 7) if moment.load]


@cache
def heaps(objects: int = 10) -> list[tuple[Array, Intrinsics]]:
    """Twelve noisy depth images of 640x480."""
    staged = (Staging().heap(objects, seed) for seed in range(SEED, SEED + 12))
    return [(view.capture(world, rng)[0], view.lens) for world, view, rng in staged]
