"""The gate's side of a ParallelGripperCommand action."""

import time
from dataclasses import dataclass
from functools import partial
from typing import Any

from action_msgs.msg import GoalStatus
from control_msgs.action import ParallelGripperCommand
from rclpy.action.client import ActionClient
from sensor_msgs.msg import JointState

from manipulation_policies.gate.gate import Grip
from tactile_core.errors import TactileError
from tactile_core.node import TactileNode
from tactile_core.parameters import Parameters, parameter

_SMALLEST_CHANGE_M = 2e-5
_GOAL_EVERY_S = 0.015
_RETRY_AFTER_S = 1.0


@dataclass(frozen=True)
class GripperParameters(Parameters):
    gripper_action: str = parameter(
        "gripper_controller/gripper_cmd", "A ParallelGripperCommand action."
    )
    gripper_joint: str = parameter(
        "", "Its joint in `joint_states`. Empty means that there is no gripper."
    )
    gripper_range: tuple[float, ...] = parameter(
        (0.0, 0.0),
        "The joint's position when closed, and when fully open.",
        unit="m or rad",
        length=2,
    )
    gripper_stroke_m: float = parameter(
        0.085, "The gap when fully open.", unit="m", limits=(1e-3, 1)
    )


class GripperLink:
    """Sends gaps as joint goals, and publishes the joint as `gripper_opening`."""

    def __init__(self, node: TactileNode[Any], params: GripperParameters) -> None:
        closed, opened = params.gripper_range
        if closed == opened:
            raise TactileError("Set `gripper_range` to the joint's closed and open positions.")
        self._node, self._params = node, params
        self._per_m = (opened - closed) / params.gripper_stroke_m
        self._client = ActionClient(node, ParallelGripperCommand, params.gripper_action)
        self._openings = node.publisher(JointState, "gripper_opening")
        self._sent: Grip | None = None
        self._handle: Any = None  # of that goal, while it runs
        self._next_s = 0.0
        self._measured_m = 0.0
        self.outcome = "idle"
        node.subscribe(JointState, "joint_states", self._on_joints)

    def _on_joints(self, joints: JointState) -> None:
        position = dict(zip(joints.name, joints.position, strict=False)).get(
            self._params.gripper_joint
        )
        if position is not None:
            self._measured_m = (position - self._params.gripper_range[0]) / self._per_m
            self._openings.publish(
                JointState(header=joints.header, name=["gap"], position=[self._measured_m])
            )

    def update(self, grip: Grip | None) -> None:
        """Pass on a changed goal; or without one, see to it that the gripper does not open."""
        if grip is None:
            # A closing goal stays: cancelling it would let go of its squeeze.
            if (
                self._handle
                and self._sent
                and self._sent.opening_m > self._measured_m + _SMALLEST_CHANGE_M
            ):
                self._handle.cancel_goal_async()
                self._handle = self._sent = None
            elif self._handle is None and self.outcome != "moving":
                self._sent = None  # the next command is sent even if it repeats the last
            return
        sent = self._sent
        same = (
            sent
            and abs(grip.opening_m - sent.opening_m) < _SMALLEST_CHANGE_M
            and grip.effort_n == sent.effort_n
        )
        if same or time.monotonic() < self._next_s:
            return
        if not self._client.server_is_ready():
            self._fail(
                f"Nothing serves {self._params.gripper_action}. Start the gripper's controller."
            )
            return
        position = self._params.gripper_range[0] + self._per_m * min(
            grip.opening_m, self._params.gripper_stroke_m
        )
        command = JointState(
            name=[self._params.gripper_joint], position=[position], effort=[grip.effort_n]
        )
        self._sent, self._handle, self.outcome = grip, None, "moving"
        self._next_s = time.monotonic() + _GOAL_EVERY_S
        accepted = self._client.send_goal_async(ParallelGripperCommand.Goal(command=command))
        accepted.add_done_callback(partial(self._on_accepted, grip))

    def _on_accepted(self, grip: Grip, reply: Any) -> None:
        if not (handle := reply.result()).accepted:
            self._fail("The gripper refused a goal. Check `gripper_joint`, and that it is active.")
        elif grip is self._sent:
            self._handle = handle
            handle.get_result_async().add_done_callback(partial(self._on_result, grip))

    def _on_result(self, grip: Grip, reply: Any) -> None:
        if grip is not self._sent:  # a later goal took its place
            return
        self._handle, ended = None, reply.result()
        # Closing on an object is a stall, which the controller reports as an abort.
        if (
            ended.result.stalled
            or ended.result.reached_goal
            or ended.status == GoalStatus.STATUS_SUCCEEDED
        ):
            self.outcome = "stalled on an object" if ended.result.stalled else "reached"
            self._node.resolved("gripper")
        else:
            self._fail("The gripper gave up without reaching its goal or an object. Check it.")

    def _fail(self, message: str) -> None:
        self._sent, self.outcome, self._next_s = None, "failed", time.monotonic() + _RETRY_AFTER_S
        self._node.problem("gripper", message)

    def close(self) -> None:
        """Release the action client."""
        self._client.destroy()
