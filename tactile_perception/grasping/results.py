"""What the grasp planner returns."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from tactile_core.arrays import Array
from tactile_core.geometry import Pose

CENTRE_ABOVE_TIPS_M = 0.005


@dataclass(frozen=True)
class Grasp:
    """Its centre lies between the fingers, `CENTRE_ABOVE_TIPS_M` short of their tips.

    To have a grasp of your own scored, give the first four fields.
    """

    center_px: tuple[float, float]
    angle_rad: float  # of the closing axis in the image, from x towards y, -pi/2 to pi/2
    depth_m: float
    width_m: float  # the opening with which the jaws come down
    quality: float = 0.0  # the probability of success
    pose: Pose = field(default_factory=Pose)  # in the optical frame: z approaches, y closes
    label: int = 0  # grasps of one plan that share it are on the same object


@dataclass(frozen=True)
class GraspPlan:
    """Grasps, best first; or the reason for none, and how many candidates each filter removed."""

    grasps: tuple[Grasp, ...] = ()
    reason: str = ""
    removed: Mapping[str, int] = field(default_factory=dict)
    # Rows of x and y in pixels, and the network's best quality there before any filter.
    heat: Array = field(default_factory=lambda: np.zeros((0, 3)))
