"""`Picker` as an action server."""

from dataclasses import dataclass
from functools import partial
from math import hypot, inf
from typing import Any

import numpy as np
from geometry_msgs.msg import WrenchStamped
from rclpy.action.server import ActionServer, CancelResponse, GoalResponse
from sensor_msgs.msg import JointState
from tactile_manipulation.action import Pick
from tactile_manipulation.msg import Contacts, Grasps, Slip, Touch

from manipulation_policies.episode import RUNNING
from manipulation_policies.gate.gate import Grip
from manipulation_policies.pick.feeling import Finger
from manipulation_policies.pick.policy import Picker, PickSettings
from manipulation_policies.policy_node import PolicyNode
from tactile_core.errors import TactileError
from tactile_core.messages import header, xyz
from tactile_core.rgbd import RgbdFrame, follow_rgbd
from tactile_core.stamps import seconds
from tactile_core.transforms import ArmFrames
from tactile_perception.grasping.messages import grasps_message
from tactile_perception.grasping.node import GraspAnalysis, GraspParameters
from tactile_perception.grasping.results import GraspPlan

_UP_EVERY_S = 0.1  # the hand turns about the vertical, and a look-up is slow


@dataclass(frozen=True)
class PickParameters(ArmFrames, PickSettings, GraspParameters):
    pass


class PickNode(PolicyNode[PickParameters]):
    """Serves the action `pick`, and publishes each grasp as it felt on `felt_grasps`."""

    parameters_type = PickParameters

    def __init__(self, name: str = "pick", **options: Any) -> None:
        super().__init__(name, **options)
        self.policy, self._tree = Picker(self.params), self.follow_tf()
        self._analysis = GraspAnalysis(self.params, self._tree)
        self._felt = self.publisher(Grasps, "felt_grasps")
        self._goal: Any = None
        self._up, self._up_s = np.zeros(3), -inf  # in the wrench's frame
        self._fed_back: tuple[str, float] | None = None
        follow_rgbd(self, self._analysis.coloured, self._on_frame)
        for finger_name, finger in self.policy.fingers.items():
            for topic, kind in (("touch", Touch), ("slip", Slip), ("contacts", Contacts)):
                self.subscribe(kind, f"{finger_name}/{topic}", partial(self._on_finger, finger))
        self.subscribe(WrenchStamped, "wrench", self._on_wrench)
        self.subscribe(
            JointState,
            "gripper_opening",
            lambda state: self.policy.sense_opening(
                sum(state.position), seconds(state.header.stamp)
            ),
        )
        self._server = ActionServer(
            self,
            Pick,
            "pick",
            self._conclude,
            goal_callback=lambda _: (
                GoalResponse.REJECT
                if self._goal or self.policy.state == RUNNING
                else GoalResponse.ACCEPT
            ),
            handle_accepted_callback=self._begin,
            cancel_callback=lambda _: CancelResponse.ACCEPT,
        )
        self.steer(self.policy, self.params.base_frame)

    def _on_finger(self, finger: Finger, message: Any) -> None:
        if isinstance(message, Touch):
            finger.touching, finger.touch_s = message.touching, seconds(message.header.stamp)
        elif isinstance(message, Slip):
            finger.slipping, finger.slip_s = message.slipping, seconds(message.header.stamp)
        elif message.contacts:
            finger.off_centre_m = hypot(*xyz(message.contacts[0].center))

    def _on_wrench(self, message: WrenchStamped) -> None:
        stamp_s, frame = seconds(message.header.stamp), message.header.frame_id
        if abs(stamp_s - self._up_s) > _UP_EVERY_S:
            self._up = self._tree.newest(self.params.base_frame, frame, stamp_s)[0].rotation[2]
            self._up_s = stamp_s
        self.policy.sense_force(float(self._up @ xyz(message.wrench.force)), stamp_s)

    def _on_frame(self, frame: RgbdFrame) -> None:
        if self.policy.wants_look(seconds(frame.header.stamp)):
            seen_from = frame.pose_in(self.params.base_frame, self._tree)
            self.policy.sense_grasps(
                self._analysis.plan(frame, up=seen_from.rotation[2]).grasps, seen_from
            )

    def _begin(self, goal: Any) -> None:
        self._goal, self._fed_back = goal, None
        try:
            self.start(xyz(*goal.request.place).tolist())
        except TactileError as error:
            self.policy.state = f"failed: {error}"

    def sense(self) -> None:
        self.sense_tool(self._tree, self.policy.sense_tool, self.policy.fail)
        if self._goal and self._goal.is_cancel_requested:
            self.policy.stop()

    def stepped(self) -> None:
        policy = self.policy
        while policy.judged:
            self._felt.publish(
                grasps_message(
                    GraspPlan((policy.judged.pop(0),)), header(self.now_s(), self.params.base_frame)
                )
            )
        if self._goal and policy.state != RUNNING:
            goal, self._goal = self._goal, None
            goal.execute()
        elif (
            self._goal
            and (now := (policy.phase, float(policy.grip.effort_n if policy.grip else 0)))
            != self._fed_back
        ):
            self._fed_back = now
            self._goal.publish_feedback(Pick.Feedback(phase=now[0], grip_n=now[1]))

    def _conclude(self, goal: Any) -> Any:
        success = self.policy.state == "succeeded"
        (goal.canceled if goal.is_cancel_requested else goal.succeed if success else goal.abort)()
        return Pick.Result(
            success=success, message=self.policy.state, grasps=len(self.policy.tried)
        )

    def grip(self) -> Grip | None:
        return self.policy.grip

    def close(self) -> None:
        self._server.destroy()
