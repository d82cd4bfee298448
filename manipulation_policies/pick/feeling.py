"""What the fingers say of a grasp, and how hard they should hold."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from tactile_core.models import sigmoid
from tactile_core.parameters import Parameters, parameter

_UNFELT = 0.6


@dataclass(frozen=True)
class GripForces(Parameters):
    """The force on each finger follows the load, as in a human hand."""

    first_grip_n: float = parameter(3.0, "With which it closes.", unit="N", limits=(0.1, 500))
    gentle_grip_n: float = parameter(
        7.0,
        "Well within what your frailest object bears. Only one that weighs enough is held harder.",
        unit="N",
        limits=(0.1, 500),
    )
    grip_per_load: float = parameter(1.8, "Added for each newton that it lifts.", limits=(0, 20))
    slip_per_load: float = parameter(
        2.5, "Slip may add this much more for each newton of weight.", limits=(0, 50)
    )
    tighten_n_s: float = parameter(25.0, "How fast slip adds it.", unit="N/s", limits=(0, 1000))
    max_grip_n: float = parameter(40.0, "It never asks for more.", unit="N", limits=(0.1, 500))

    def grip_n(self, load_n: float, weight_n: float, slipped_s: float) -> float:
        """For this load, after slipping for this long in all.

        The weight is 0 until the object hangs free: a frail one under others feels heavy.
        """
        wanted_n = self.first_grip_n + self.grip_per_load * load_n + self.tighten_n_s * slipped_s
        borne_n = (self.grip_per_load + self.slip_per_load) * weight_n
        # In steps, so that the gripper is not sent a new goal for every flicker of the load.
        return min(math.ceil(2 * wanted_n) / 2, max(self.gentle_grip_n, borne_n), self.max_grip_n)


@dataclass
class Finger:
    """One gel's newest verdicts."""

    touching: bool = False
    slipping: bool = False
    off_centre_m: float = 0.0  # of its largest contact
    touch_s: float = -math.inf
    slip_s: float = -math.inf


def felt_quality(fingers: Iterable[Finger], gel_reach_m: float) -> float:
    """Of jaws that have stalled on something. It is a rule, and no calibrated rate.

    Contact at a gel's rim is poor. A gel that feels nothing is doubtful, but not damning: a flat
    face that covers it whole leaves no outline.
    """
    return math.prod(
        sigmoid(12 * (1 - f.off_centre_m / gel_reach_m)) if f.touching else _UNFELT for f in fingers
    )
