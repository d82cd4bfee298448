"""What may reach the robot. All times are on one steady clock that the caller reads."""

import math
from dataclasses import dataclass

import numpy as np

from manipulation_policies.gate.limits import GateLimits, limited_twist
from tactile_core.arrays import Array
from tactile_core.errors import TactileError
from tactile_core.geometry import Pose

HOLD_OFF_S = 0.5  # after a bad command, good ones must come for this long
BACK_OUT_M_S, BACK_OUT_M = 0.01, 0.02
DISABLED = "disabled"
_LONGEST_STEP_S = 0.05
_BACK_OUT_ABORT = 1.25  # times the load at its start
_STILL = np.zeros(6)


@dataclass(frozen=True)
class Grip:
    """A goal for the gripper."""

    opening_m: float
    effort_n: float


@dataclass(frozen=True)
class Command:
    """A policy's wish, in the base frame."""

    source: str
    issued_s: float
    twist: Array  # m/s, then rad/s
    grip: Grip | None = None


@dataclass(frozen=True)
class Output:
    """What to send now."""

    twist: Array
    target: Pose | None  # for controllers that take poses
    grip: Grip | None
    stopped: str  # why the twist is zero, or empty


class CommandGate:
    """Starts disabled. Give it inputs as they come, and call `step` at a steady rate."""

    def __init__(
        self, limits: GateLimits | None = None, needs_wrench: bool = False, needs_pose: bool = False
    ) -> None:
        self.limits = limits or GateLimits()
        self.needs_wrench = needs_wrench  # set for good by the first wrench
        self.needs_pose = needs_pose or bool(self.limits.workspace_m)
        self.enabled = False
        self.latched = ""
        self._arm: Command | None = None
        self._gripper: Command | None = None
        self._fault, self._fault_s = "", -math.inf
        self._load, self._wrench_s = 0.0, -math.inf  # as a share of the force or torque limit
        self._pose, self._pose_s = Pose(), -math.inf
        self._target: Pose | None = None
        self._twist, self._heading, self._travel_m = _STILL, np.zeros(3), np.zeros(3)
        self._stepped_s = math.inf  # so that the first step lasts no time
        self._moving = False
        self._retreat: tuple[float, float] | None = None  # when it began, and the load then

    @property
    def backing_out(self) -> bool:
        """Whether the gate itself is moving the tool out of a contact."""
        return self._retreat is not None

    def enable(self, on: bool) -> None:
        """Switch. Enabling clears a force stop once the force is gone, and forgets old commands."""
        if on and self._load > 1:
            raise TactileError(
                "The force is still over its limit. Call back_out, or free the tool."
            )
        if on and not self.enabled:
            self.latched, self._arm, self._gripper, self._travel_m = "", None, None, np.zeros(3)
        self.enabled, self._retreat = on, None

    def back_out(self, now_s: float) -> None:
        """After a force stop, creep back the way the tool came, until the force has halved."""
        if not self.latched or not self._heading.any():
            raise TactileError("There is no force stop during a move to back out of.")
        if stale := self._stale_sensor(now_s):
            raise TactileError(f"Cannot back out: {stale}.")
        self._retreat = self._retreat or (now_s, self._load)

    def refuse(self, cause: str, now_s: float) -> None:
        """Stop for a command or a reading that cannot be trusted."""
        self._fault, self._fault_s, self._arm, self._gripper = cause, now_s, None, None

    def command(self, command: Command, now_s: float) -> None:
        """Take a command. One with a grip and no twist leaves the arm to another policy."""
        grip = command.grip
        numbers = [
            *command.twist.tolist(),
            command.issued_s,
            *(vars(grip).values() if grip else ()),
        ]
        if not all(abs(number) < 1e12 for number in numbers):
            self.refuse(f"a command from {command.source} is not finite", now_s)
            return
        steers = (
            grip is None
            or bool(command.twist.any())
            or (self._arm is not None and self._arm.source == command.source)
        )
        for claims, holder in ((steers, self._arm), (grip is not None, self._gripper)):
            if (
                claims
                and holder
                and holder.source != command.source
                and self._fresh(holder.issued_s, now_s)
            ):
                self._fault = (
                    " and ".join(sorted((holder.source, command.source))) + " command together"
                )
                self._fault_s = now_s
        self._arm = command if steers else self._arm
        self._gripper = command if grip else self._gripper

    def sense_wrench(self, wrench: Array, stamp_s: float, now_s: float) -> None:
        """Take force and torque, in any frame."""
        self.needs_wrench = True
        force_n, torque_nm = math.hypot(*wrench[:3]), math.hypot(*wrench[3:])
        if not math.isfinite(force_n + torque_nm):
            self.refuse("the wrench is not finite", now_s)
            return
        self._load = max(force_n / self.limits.max_force_n, torque_nm / self.limits.max_torque_nm)
        self._wrench_s = stamp_s
        if self._load > 1 and self.enabled:
            self.enabled = False
            self.latched = f"too much force or torque ({force_n:.1f} N, {torque_nm:.2f} N m)"

    def sense_pose(self, pose: Pose, stamp_s: float) -> None:
        """Take the measured pose of the tool in the base frame."""
        self._pose, self._pose_s = pose, stamp_s

    def stop_reason(self, now_s: float) -> str:
        """Why nothing at all may pass, or empty."""
        if not self.enabled:
            return self.latched or DISABLED
        return self._fault if now_s - self._fault_s < HOLD_OFF_S else self._stale_sensor(now_s)

    def step(self, now_s: float) -> Output:
        """Decide. A stop is a zero twist at once, and a target at the measured pose."""
        step_s, self._stepped_s = min(max(now_s - self._stepped_s, 0), _LONGEST_STEP_S), now_s
        stopped, grip, wanted = self.stop_reason(now_s), None, None
        if self._retreat:
            wanted = self._retreating(now_s, *self._retreat)
        elif not stopped:
            if self._gripper and self._gripper.grip and self._fresh(self._gripper.issued_s, now_s):
                asked, most_n = self._gripper.grip, self.limits.max_gripper_effort_n
                grip = Grip(
                    max(asked.opening_m, 0),
                    asked.effort_n if 0 < asked.effort_n < most_n else most_n,
                )
            if self._arm and self._fresh(self._arm.issued_s, now_s):
                wanted = self._arm.twist
            else:
                stopped = (
                    f"the command from {self._arm.source} is stale"
                    if self._arm
                    else "no arm command"
                )
        if wanted is None:
            # Once: a target that followed the tool would let it drift.
            if self._moving and self.needs_pose:
                self._target = self._pose
            self._twist, self._moving = _STILL, False
            return Output(_STILL, self._target, grip, stopped)
        self._advance(wanted, step_s)
        return Output(self._twist, self._target, grip, "")

    def _advance(self, wanted: Array, step_s: float) -> None:
        limits = self.limits
        position_m = self._pose.position_m if limits.workspace_m else self._travel_m
        self._twist = limited_twist(wanted, self._twist, position_m, step_s, limits)
        travel_m, turn_rad = self._twist[:3] * step_s, self._twist[3:] * step_s
        self._travel_m = self._travel_m + travel_m
        if not self._retreat and (length_m := math.hypot(*travel_m)):
            # Over about the last two millimetres, so that a last twitch does not set the way back.
            self._heading = self._heading * math.exp(-length_m / 0.002) + travel_m
        if self.needs_pose:
            # Someone else may have moved the arm since the last stop.
            target = (self._target if self._moving and self._target else self._pose).moved(
                travel_m, turn_rad
            )
            if limits.workspace_m:
                low_m, high_m = limits.box_m()
                inside_m = target.position_m.clip(
                    np.minimum(low_m, position_m), np.maximum(high_m, position_m)
                )
                target = Pose(inside_m, target.quaternion)
            self._target = target.within(self._pose, limits.max_lead_m, limits.max_lead_rad)
        self._moving = True

    def _retreating(self, now_s: float, began_s: float, first_load: float) -> Array | None:
        worse = self._load > max(first_load, 1) * _BACK_OUT_ABORT
        if (
            self._load < 0.5
            or worse
            or now_s - began_s > BACK_OUT_M / BACK_OUT_M_S
            or self._stale_sensor(now_s)
        ):
            self._retreat = None
            return None
        return np.append(self._heading * (-BACK_OUT_M_S / math.hypot(*self._heading)), [0, 0, 0])

    def _fresh(self, stamp_s: float, now_s: float) -> bool:
        return abs(now_s - stamp_s) <= self.limits.timeout_s

    def _stale_sensor(self, now_s: float) -> str:
        if self.needs_wrench and not self._fresh(self._wrench_s, now_s):
            return "the wrench is stale"
        return (
            "the tool's pose is stale"
            if self.needs_pose and not self._fresh(self._pose_s, now_s)
            else ""
        )
