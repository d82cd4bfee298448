"""`CommandGate` as a node."""

import time
from dataclasses import dataclass
from typing import Any

from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import PoseStamped, TwistStamped, WrenchStamped
from rclpy.duration import Duration
from std_msgs.msg import String
from std_srvs.srv import SetBool
from tactile_manipulation.msg import EndEffectorCommand

from manipulation_policies.gate.gate import Command, CommandGate, Grip
from manipulation_policies.gate.gripper import GripperLink, GripperParameters
from manipulation_policies.gate.limits import GateLimits
from tactile_core.errors import TactileError
from tactile_core.messages import header, pose_message, twist_message, xyz
from tactile_core.node import TactileNode
from tactile_core.parameters import parameter
from tactile_core.stamps import seconds

_STOPPING_S = 0.5  # how long a disabled gate repeats its stop before it leaves the robot to others
_UNNAMED = "an unnamed policy"


@dataclass(frozen=True)
class GateParameters(GripperParameters, GateLimits):
    base_frame: str = parameter("base_link", "Frame of the outputs and of the workspace.")
    tool_frame: str = parameter("tool0", "The tool point on TF.")
    publish_pose: bool = parameter(
        False, "Also publish `target_pose`. It needs the tool's pose on TF."
    )
    require_wrench: bool = parameter(
        False,
        "Never move without a fresh wrench. If false, that holds once `wrench` has a publisher.",
    )
    rate_hz: float = parameter(100.0, "How often it publishes.", unit="Hz", limits=(50, 1000))


class GateNode(TactileNode[GateParameters]):
    """Passes policies' commands on to the robot, within limits, once `~/enable` allows it."""

    parameters_type = GateParameters
    moves_robot = True

    def __init__(self, name: str = "command_gate", **options: Any) -> None:
        super().__init__(name, **options)
        params = self.params
        self.gate = CommandGate(params, params.require_wrench, params.publish_pose)
        self._tree = self.follow_tf()
        self._twists = self.publisher(TwistStamped, "twist_cmd")
        # Only on request: crisp's controllers ignore a topic that has two publishers.
        self._targets = self.publisher(PoseStamped, "target_pose") if params.publish_pose else None
        self._states = self.publisher(String, "~/state", latched=True)
        self._gripper = GripperLink(self, params) if params.gripper_joint else None
        self._state, self._active_s, self._moving = "", -_STOPPING_S, False
        self._ticked = (-1.0, 0.0)  # the last ROS time seen, and when it was first seen
        self.subscribe(EndEffectorCommand, "end_effector_command", self._on_command, required=False)
        self.subscribe(WrenchStamped, "wrench", self._on_wrench, params.require_wrench, depth=100)
        self.offer("enable", self._enable, SetBool)
        self.offer("back_out", self._back_out)
        self.every(1 / params.rate_hz, self._step)

    def _steady_s(self, stamp_s: float) -> float:
        """A stamp on the steady clock. While /clock stands still, everything ages."""
        ros_s = self.now_s()
        if ros_s != self._ticked[0]:
            self._ticked = ros_s, time.monotonic()
        age_s = ros_s - stamp_s
        # /clock and a message stamped by it may arrive in either order.
        return self._ticked[1] - (0.0 if -self.params.timeout_s < age_s < 0 else age_s)

    def _on_command(self, message: EndEffectorCommand) -> None:
        twist, frame = xyz(message.twist.linear, message.twist.angular), message.header.frame_id
        source, now_s = message.source or _UNNAMED, time.monotonic()
        try:
            if (
                not message.source
                and self.count_publishers(self.resolve_topic_name("end_effector_command")) > 1
            ):
                raise TactileError("several policies publish, and one leaves `source` empty")
            if twist.any() and frame != self.params.base_frame:
                pose = self._tree.lookup(self.params.base_frame, frame, self.now_s())
                twist = (twist.reshape(2, 3) @ pose.rotation.T).ravel()
        except TactileError as error:
            self.gate.refuse(f"a command from {source} is unusable: {error}", now_s)
        else:
            grip = (
                Grip(message.gripper_opening_m, message.gripper_effort_n)
                if message.move_gripper
                else None
            )
            self.gate.command(
                Command(source, self._steady_s(seconds(message.header.stamp)), twist, grip), now_s
            )
        self._stop_if_due()

    def _on_wrench(self, message: WrenchStamped) -> None:
        wrench = xyz(message.wrench.force, message.wrench.torque)
        self.gate.sense_wrench(
            wrench, self._steady_s(seconds(message.header.stamp)), time.monotonic()
        )
        self._stop_if_due()

    def _stop_if_due(self) -> None:
        if self._moving and not self.gate.backing_out and self.gate.stop_reason(time.monotonic()):
            self._step()

    def _enable(self, on: bool) -> str:
        self._notice_wrench_publisher()
        self.gate.enable(on)
        self._step()
        return self._state

    def _back_out(self) -> str:
        self.gate.back_out(time.monotonic())
        return "Backing out. Enable the gate again afterwards."

    def _notice_wrench_publisher(self) -> None:
        self.gate.needs_wrench |= self.count_publishers(self.resolve_topic_name("wrench")) > 0

    def _sense_pose(self, ros_s: float) -> None:
        try:
            pose, stamp_s = self._tree.newest(self.params.base_frame, self.params.tool_frame, ros_s)
            self.gate.sense_pose(pose, self._steady_s(stamp_s))
            self.resolved("pose")
        except TactileError as error:
            self.problem("pose", str(error) if self.gate.enabled else "")

    def _step(self) -> None:
        gate, now_s, ros_s = self.gate, time.monotonic(), self.now_s()
        if gate.needs_pose:
            self._sense_pose(ros_s)
        output = gate.step(now_s)
        was_moving, self._moving = self._moving, not output.stopped
        if gate.enabled or self._moving:
            self._active_s = now_s
        stamp = header(ros_s, self.params.base_frame)
        if was_moving or now_s - self._active_s < _STOPPING_S:
            self._twists.publish(twist_message(output.twist, stamp))
        # A stop's target goes once: controllers keep it, and a repeat could pull the arm back.
        if self._targets and output.target and (was_moving or self._moving):
            self._targets.publish(
                pose_message(output.target.position_m, output.target.quaternion, stamp)
            )
        if self._gripper:
            self._gripper.update(output.grip)
        elif output.grip:
            self.problem(
                "gripper", "A policy commands a gripper. Set `gripper_joint` and `gripper_range`."
            )
        self._tell(
            f"stopped: {output.stopped}"
            if output.stopped
            else "backing out"
            if gate.backing_out
            else "passing",
            now_s,
        )

    def _tell(self, state: str, now_s: float) -> None:
        if state != self._state:
            self._state = state
            self._states.publish(String(data=state))
            fault = self.gate.latched or (self.gate.stop_reason(now_s) if self.gate.enabled else "")
            level = DiagnosticStatus.ERROR if self.gate.latched else DiagnosticStatus.WARN
            self.problem("motion", fault and f"Stopped: {fault}.", level)

    def status(self) -> dict[str, Any]:
        self._notice_wrench_publisher()
        return {
            "state": self._state,
            "force_limited": self.gate.needs_wrench,
            "gripper": self._gripper.outcome if self._gripper else "none",
        }

    def close(self) -> None:
        self.gate.enable(False)
        self._step()
        for publisher in filter(None, (self._twists, self._targets)):
            publisher.wait_for_all_acked(Duration(seconds=0.2))
        if self._gripper:
            self._gripper.close()
