"""The tool beyond a force/torque sensor: its weight, and the sensor's own offset."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from tactile_core.arrays import Array
from tactile_core.calibrations import load_calibration
from tactile_core.errors import TactileError

GRAVITY_M_S2 = np.array([0.0, 0.0, -9.80665])
_LEAST_SPREAD_M_S2 = 1.0  # of gravity's direction among the poses, in its second-widest axis


@dataclass(frozen=True)
class Payload:
    """The mass is negative for a sensor that reports the force it exerts, not the one it feels."""

    mass_kg: float
    moment_kg_m: Array  # mass times its centre, in the sensor's frame
    offset: Array  # force in N, then torque in N m

    def wrench(self, gravity_m_s2: Array) -> Array:
        """What the sensor reads at rest, for gravity in its frame."""
        x, y, z = self.moment_kg_m.tolist()
        gx, gy, gz = gravity_m_s2.tolist()
        mass_kg = self.mass_kg
        weight = (
            mass_kg * gx,
            mass_kg * gy,
            mass_kg * gz,
            y * gz - z * gy,
            z * gx - x * gz,
            x * gy - y * gx,
        )
        return np.asarray(self.offset + weight)

    @classmethod
    def fit(cls, gravities_m_s2: Array, wrenches: Array) -> "Payload":
        """From Nx3 gravity in the sensor's frame and Nx6 readings at rest."""
        spread = np.linalg.svd(gravities_m_s2 - gravities_m_s2.mean(0), compute_uv=False)
        if len(spread) < 3 or spread[1] / len(wrenches) ** 0.5 < _LEAST_SPREAD_M_S2:
            raise TactileError(
                "The tool's poses are too alike. Tilt it by 30 degrees or more about two axes."
            )
        # The model is linear, so its columns are its answers to each unknown alone.
        alone = [cls(unit[0], unit[1:4], unit[4:]) for unit in np.eye(10)]
        design = np.vstack(
            [np.transpose([p.wrench(gravity) for p in alone]) for gravity in gravities_m_s2]
        )
        found = np.linalg.lstsq(design, wrenches.ravel(), rcond=None)[0]
        return cls(float(found[0]), found[1:4], found[4:])

    @classmethod
    def load(cls, folder: str, serial: str) -> "Payload | None":
        """The calibration of that name; None for no name."""
        if not serial:
            return None
        stored: Any = load_calibration(folder, serial, "payload")
        try:
            numbers = np.asarray_chkfinite(
                [stored["mass_kg"], *stored["moment_kg_m"], *stored["offset"]], float
            )
            return cls(float(numbers[0]), numbers[1:4], numbers[4:].reshape(6))
        except (KeyError, TypeError, ValueError):
            raise TactileError(
                f"There is no usable payload '{serial}'. Run `tactile calibrate payload`."
            ) from None
