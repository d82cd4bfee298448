"""`tactile score peg`."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from manipulation_policies.insertion.inputs import SENSES
from manipulation_policies.insertion.policy import InsertionPolicy, yielding
from tactile_core.arrays import Array
from tactile_core.errors import unknown_name
from tactile_core.geometry import limited
from tactile_core.insertion import MAX_STEP_M, PERIOD_S
from tactile_core.parameters import parameter
from tactile_sim.peg.env import PegEnv
from tactile_sim.peg.shapes import BOX_HEIGHT_M
from tactile_sim.peg.world import TIP_M, PegTask
from tactile_tools.workers import Recipe, mapped

_PITCH_M, _ALONG_M = 0.0015, 0.001


@dataclass(frozen=True)
class Trial(PegTask):
    without: tuple[str, ...] = parameter((), "Senses to withhold from the policy.", item=str)


class SpiralSearch:
    """Blind: go down, then spiral outwards under light pressure until the peg drops."""

    def __init__(self) -> None:
        self._turned_rad, self._surface_m = 0.0, math.nan

    def __call__(self, seen: Mapping[str, Array]) -> Array:
        force_n, height_m = seen["wrenches"][-4:, :3].mean(0), seen["motion"][2]
        if math.isnan(self._surface_m) and force_n[2] > 2:
            self._surface_m = height_m
        before = self._spot()
        if abs(height_m - self._surface_m) < 0.0015:
            self._turned_rad += min(_ALONG_M / max(abs(before), 1e-4), 1)
        across = self._spot() - before
        down_m = min(0.0006 + 0.2 * max(height_m - TIP_M[2] - BOX_HEIGHT_M - 0.005, 0), MAX_STEP_M)
        return yielding(
            limited(np.array([across.real, across.imag, 1.2e-4 * force_n[2] - down_m]), MAX_STEP_M),
            force_n,
            10,
        )

    def _spot(self) -> complex:
        return complex(_PITCH_M * self._turned_rad / math.tau * np.exp(1j * self._turned_rad))


def _episode(
    trial: Trial, policy: str, recipe: Recipe[InsertionPolicy], seed: int
) -> tuple[bool, float, float]:
    env = PegEnv(policy == "default", **trial.values_of(PegTask))
    seen, steps = env.reset(seed=seed)[0], 0
    spiral, hidden = SpiralSearch(), {SENSES[sense] for sense in trial.without}
    recipe().reset(seed)
    while True:
        given = {key: value for key, value in seen.items() if key not in hidden}
        wanted_m = spiral(seen) if policy == "spiral" else recipe().act(given).displacement_m
        seen, _, seated, late, info = env.step(wanted_m)
        steps += 1
        if seated or late:
            return seated, info["peak_force_n"], steps * PERIOD_S


def summary(results: Sequence[tuple[bool, float, float]]) -> dict[str, Any]:
    """From whether each trial succeeded, its peak force and its duration."""
    seated, forces_n, durations_s = np.array(results).T
    return {
        "success_rate": round(float(seated.mean()), 4),
        "episodes": len(results),
        "peak_force_n": round(float(forces_n.max()), 1),
        "median_duration_s": round(float(np.median(durations_s)), 2),
    }


def score_peg(seeds: Sequence[int], policy: str, settings: Mapping[str, Any]) -> dict[str, Any]:
    """The learned policy, or the `spiral` search."""
    trial, chosen = Trial.among(settings), Recipe(InsertionPolicy, Trial.others(settings))
    for sense in set(trial.without) - set(SENSES):
        raise unknown_name("sense", sense, SENSES)
    return summary(list(mapped(partial(_episode, trial, policy, chosen), seeds, "inserting")))
