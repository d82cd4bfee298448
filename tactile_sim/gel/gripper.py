"""Two gel fingers holding an object that gets heavier: one degree of freedom, quasi-static."""

import numpy as np

from tactile_core.arrays import Array
from tactile_core.profiles import SensorProfile
from tactile_sim.gel.indenters import ball
from tactile_sim.gel.scripts import SHEAR_PER_DEPTH
from tactile_sim.gel.sensor import Load, SimulatedGel

_OBJECT_WIDTH_M = 0.03
_FINGER_SPEED_M_S = 0.05
HERTZ_N_M15 = 2.7e5  # normal force per indentation to the power 1.5: 3 N at half a millimetre
_DAMPING_N_S_M = 150.0  # rubber's friction rises with speed, so sliding starts gently
_START_M, _EDGE_M = -0.003, 0.009  # where the object begins on the gel, and where it is off it
_LIFT_AFTER_S, _FILL_AFTER_S, _FILL_S = 0.8, 1.5, 2.0


class GripWorld:
    """The object rests on a support, is lifted once gripped, and is then filled up.

    The left gel has dots and the right has none. The seed draws texture, friction and weight.
    """

    def __init__(self, profile: SensorProfile, seed: int = 0) -> None:
        rng = np.random.default_rng(seed)
        self._gels = {
            "left": SimulatedGel(profile, True, seed),
            "right": SimulatedGel(profile, False, seed),
        }
        self._object = ball(rng.uniform(0.007, 0.012), 1.3).textured(rng, 6e-5, 9e-4)
        self._friction = rng.uniform(0.7, 0.9)
        self._weights_n = (1.0, rng.uniform(9.0, 12.0))
        self.opening_m = self._target_m = _OBJECT_WIDTH_M + 0.006
        self._effort_n = 0.0
        self.time_s = self.gripped_s = self.weight_n = self.slid_m = self._shear_m = 0.0
        self.slipping = False

    @property
    def fallen(self) -> bool:
        """Whether the object has left the fingers."""
        return _START_M + self.slid_m > _EDGE_M

    @property
    def over(self) -> bool:
        """Whether the object has been full for a while."""
        return self.gripped_s > _FILL_AFTER_S + _FILL_S + 1.5

    @property
    def lifted(self) -> bool:
        """Whether only the fingers hold the object."""
        return self.gripped_s > _LIFT_AFTER_S

    @property
    def _depth_m(self) -> float:
        return 0.0 if self.fallen else max(_OBJECT_WIDTH_M - self.opening_m, 0.0) / 2

    def command(self, opening_m: float, effort_n: float) -> None:
        """Set the fingers' goal; they stall at `effort_n` unless it is 0."""
        self._target_m, self._effort_n = max(opening_m, 0.0), effort_n

    def step(self, step_s: float) -> None:
        """Advance the world."""
        self.time_s += step_s
        goal_m = self._target_m
        if self._effort_n and not self.fallen:
            goal_m = max(goal_m, _OBJECT_WIDTH_M - 2 * (self._effort_n / HERTZ_N_M15) ** (2 / 3))
        reach_m = _FINGER_SPEED_M_S * step_s
        self.opening_m += min(max(goal_m - self.opening_m, -reach_m), reach_m)
        if self._depth_m > 0 or self.lifted:
            self.gripped_s += step_s
        times_s = (_LIFT_AFTER_S, _LIFT_AFTER_S + 0.3, _FILL_AFTER_S, _FILL_AFTER_S + _FILL_S)
        light_n, full_n = self._weights_n
        self.weight_n = float(np.interp(self.gripped_s, times_s, (0, light_n, light_n, full_n)))
        holds_n = 2 * self._friction * HERTZ_N_M15 * self._depth_m**1.5
        self.slipping = self.weight_n > holds_n and not self.fallen
        if self.slipping:
            self.slid_m += (self.weight_n - holds_n) / _DAMPING_N_S_M * step_s
        self._shear_m = SHEAR_PER_DEPTH * self._depth_m * min(self.weight_n / max(holds_n, 1e-9), 1)

    def frames(self) -> dict[str, Array]:
        """What each finger sees; down is y."""
        y_m = _START_M + self.slid_m + self._shear_m
        load = Load(self._object, self._depth_m, 0.0, y_m, shear_m=(0.0, self._shear_m))
        return {
            finger: gel.frame(load if load.depth_m else None) for finger, gel in self._gels.items()
        }
