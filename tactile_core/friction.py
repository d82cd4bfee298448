"""Stick and slip of a gel, for the simulator and for gels whose skin cannot be seen to move."""

import math

import numpy as np

from tactile_core.arrays import Array


class Friction:
    """Coulomb friction on an elastic gel: the skin follows the object up to a limit, then slips."""

    def __init__(self) -> None:
        self.strain_m = np.zeros(3)  # x, y, and twist as travel at the contact's radius

    def drag(self, step_m: Array, limit_m: float) -> Array:
        """Move the object by `step_m` (as `strain_m`); return the part of it that slipped."""
        wanted_m = self.strain_m + step_m
        size_m = math.hypot(*wanted_m)
        self.strain_m = wanted_m * (limit_m / size_m) if size_m > limit_m else wanted_m
        return np.asarray(wanted_m - self.strain_m)
