"""A biped that sways on two feet with pressure pads."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from tactile_core.arrays import Array
from tactile_core.pads import PadProfile

RATE_HZ = 8.0
LIFTED_READINGS = 130  # at the start of a stream, so that it can be zeroed
_FULL_SHIFT_RAD = 0.45


@dataclass(frozen=True)
class Stance:
    """One moment. As on the PressTip robot, the accelerometer's x is up and its y is sideways."""

    values: Array  # 2 x channels
    acceleration: Array
    roll_rad: float
    pitch_rad: float


class SwayingBiped:
    """One robot on one day: the pads' levels and gains differ with the seed, as real ones do."""

    def __init__(self, profile: PadProfile, seed: Any = 0) -> None:
        self._profile, self._rng = profile, (rng := np.random.default_rng(seed))
        shape, day = (2, profile.channels), math.exp(rng.uniform(-0.5, 0.5))
        self._zeros, self._gains = (
            day * size * np.exp(rng.normal(0, 0.3, shape)) for size in (0.05, 0.25)
        )
        self._places = 2 * profile.spots / np.maximum(profile.spots.max(0), 1) - 1
        self._sways = rng.uniform(
            ((0.15, 0.35, 0), (0.06, 0.2, 0)), ((0.3, 0.9, 6), (0.14, 0.6, 6))
        )
        self._count = 0

    def loads(self, roll_rad: float, pitch_rad: float) -> Array:
        """2 x pads. Leaning moves weight between the feet, and across each sole."""
        left = min(max(0.5 + 0.5 * roll_rad / _FULL_SHIFT_RAD, 0), 1)
        sole = np.maximum(1 + self._places @ (-4 * pitch_rad, -2.5 * roll_rad), 0)
        return np.asarray(np.outer((2 * left, 2 - 2 * left), sole / sole.mean()))

    def read(self, loads: Array) -> Array:
        """The counts for these loads: the pads saturate, and bleed into each other."""
        pressed = np.zeros(self._zeros.shape)
        pressed[:, self._profile.pads] = 1 - np.exp(
            -0.7 * (0.9 * loads + 0.1 * loads.mean(1, keepdims=True))
        )
        shares = self._zeros + 2 * self._gains * pressed + self._rng.normal(0, 0.003, pressed.shape)
        return np.asarray(np.round(shares.clip(0, 1) * self._profile.full_scale))

    def step(self, lifted: bool = False) -> Stance:
        """The next reading."""
        self._count += not lifted
        size_rad, speed_rad_s, phase_rad = self._sways.T
        time_s = self._count / RATE_HZ
        roll_rad, pitch_rad = (
            size_rad
            * np.sin(speed_rad_s * time_s + phase_rad + np.sin(0.11 * time_s))
            * min(time_s, 1)
        ).tolist()
        level = math.cos(pitch_rad)
        gravity = 9.81 * np.array(
            [level * math.cos(roll_rad), level * math.sin(roll_rad), math.sin(pitch_rad)]
        )
        values = self.read(self.loads(roll_rad, pitch_rad) * (not lifted))
        return Stance(values, gravity + self._rng.normal(0, 0.1, 3), roll_rad, pitch_rad)

    def recording(self, rows: int, lifted_rows: int = 0) -> tuple[Array, Array]:
        """Pads and acceleration, as `FootTiltEstimator.fit` takes them."""
        stances = [self.step(row < lifted_rows) for row in range(rows)]
        return np.array([s.values.ravel() for s in stances]), np.array(
            [s.acceleration for s in stances]
        )
