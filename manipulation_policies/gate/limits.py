"""The gate's limits, and the twist that keeps to them."""

from dataclasses import dataclass

import numpy as np

from tactile_core.arrays import Array
from tactile_core.geometry import limited
from tactile_core.parameters import Parameters, check_box, parameter

_BRAKING_SHARE = 0.5  # of the acceleration limit, so that several axes can brake together
LOOK_AHEAD_S = 0.1  # the robot obeys late, and its pose is reported late


@dataclass(frozen=True)
class GateLimits(Parameters):
    max_speed_m_s: float = parameter(0.1, "Of the tool point.", unit="m/s", limits=(1e-4, 3))
    max_turn_rad_s: float = parameter(0.5, "Of the tool.", unit="rad/s", limits=(1e-3, 10))
    max_acceleration_m_s2: float = parameter(
        0.5, "Stops are exempt.", unit="m/s²", limits=(1e-3, 30)
    )
    max_turn_acceleration_rad_s2: float = parameter(
        2.0, "Stops are exempt.", unit="rad/s²", limits=(1e-2, 100)
    )
    workspace_m: tuple[float, ...] = parameter(
        (),
        "Box for the tool point: least x, y, z, then greatest. It needs the tool's pose on TF.",
        unit="m",
    )
    max_travel_m: float = parameter(
        1.0,
        "Without `workspace_m`: how far the commands may add up to, per axis, after enabling.",
        unit="m",
        limits=(1e-3, 100),
    )
    max_force_n: float = parameter(30.0, "More force latches a stop.", unit="N", limits=(0.1, 1e4))
    max_torque_nm: float = parameter(
        5.0, "More torque latches a stop.", unit="N m", limits=(0.01, 1e3)
    )
    timeout_s: float = parameter(
        0.08, "An older command, wrench or pose stops the robot.", unit="s", limits=(0.01, 1)
    )
    max_lead_m: float = parameter(
        0.02,
        "How far `target_pose` may lead the tool. Times stiffness, the most force.",
        unit="m",
        limits=(1e-4, 0.2),
    )
    max_lead_rad: float = parameter(0.1, "The same for turning.", unit="rad", limits=(1e-3, 1))
    max_gripper_effort_n: float = parameter(
        40.0, "Of any gripper command.", unit="N", limits=(0.1, 1000)
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        check_box("workspace_m", self.workspace_m)

    def box_m(self) -> Array:
        """2x3: the least and the greatest position."""
        return np.reshape(
            self.workspace_m or [-self.max_travel_m] * 3 + [self.max_travel_m] * 3, (2, 3)
        )


def limited_twist(
    wanted: Array, last: Array, position_m: Array, step_s: float, limits: GateLimits
) -> Array:
    """The twist nearest to `wanted` that may follow `last`. Outside the box, only inwards."""
    room_m = np.maximum((limits.box_m() - position_m) * [[-1], [1]], 0)
    braking_m_s2 = _BRAKING_SHARE * limits.max_acceleration_m_s2
    lag_m_s = braking_m_s2 * LOOK_AHEAD_S
    stoppable_m_s = np.sqrt(lag_m_s**2 + 2 * braking_m_s2 * room_m) - lag_m_s
    goal = np.clip(limited(wanted[:3], limits.max_speed_m_s), -stoppable_m_s[0], stoppable_m_s[1])
    linear = last[:3] + limited(goal - last[:3], limits.max_acceleration_m_s2 * step_s)
    # If the pose has jumped towards a wall, the wall comes before smoothness.
    linear = np.clip(linear, -room_m[0] / LOOK_AHEAD_S, room_m[1] / LOOK_AHEAD_S)
    turn = limited(wanted[3:], limits.max_turn_rad_s) - last[3:]
    return np.concatenate(
        [linear, last[3:] + limited(turn, limits.max_turn_acceleration_rad_s2 * step_s)]
    )
