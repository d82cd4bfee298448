"""The base of a node that steers the arm through the gate."""

from collections.abc import Callable
from typing import Any, Protocol, cast

import numpy as np
from diagnostic_msgs.msg import DiagnosticStatus
from std_msgs.msg import String
from tactile_manipulation.msg import EndEffectorCommand

from manipulation_policies.gate.gate import Grip
from tactile_core.arrays import Array
from tactile_core.errors import TactileError
from tactile_core.geometry import Pose
from tactile_core.messages import header, twist_message
from tactile_core.node import TactileNode
from tactile_core.parameters import Parameters
from tactile_core.transforms import ArmFrames, TransformTree


class Steering(Protocol):
    """A policy as its node sees it. A `state` that starts with `stopped` tells of a fault."""

    state: str

    def start(self, now_s: float) -> None:
        """Begin, or refuse by raising."""

    def stop(self) -> None:
        """Become idle."""

    def step(self, now_s: float) -> Array | None:
        """The twist for now, or None to leave the arm alone."""


_STEP_S = 0.01
_LONGEST_PAUSE_STEPS = 100  # not seconds: a busy process delays the clock as much as the steps


class PolicyNode[P: Parameters](TactileNode[P]):
    """Idle until `~/start`. Publishes `end_effector_command`, and `~/state` when that changes."""

    def steer(self, policy: Steering, frame: str) -> None:
        """Call this once the policy is made."""
        self._policy, self._frame = policy, frame
        self._commands = self.publisher(EndEffectorCommand, "end_effector_command")
        self._states = self.publisher(String, "~/state", latched=True)
        self._commanding, self._told = False, ""
        self._stepped_s, self._paused_steps = 0.0, 0
        self.offer("start", self.start)
        self.offer("stop", self._stop)
        self._timer = self.every(_STEP_S, self._step)

    def grip(self) -> Grip | None:
        """What the gripper is to do, if the policy uses it."""
        return None

    def sense(self) -> None:
        """Called before a start and before each step, for what is polled, such as TF."""

    def stepped(self) -> None:
        """Called after each step, the last included."""

    def sense_tool(
        self,
        tree: TransformTree,
        heard: Callable[[Pose, float], None],
        failed: Callable[[str], None],
    ) -> None:
        """Pass on the tool's newest pose and its time, or why there is none."""
        frames = cast(ArmFrames, self.params)
        try:
            heard(*tree.newest(frames.base_frame, frames.tool_frame, self.now_s()))
        except TactileError as error:
            failed(str(error))

    def start(self, *goal: Any) -> str:
        """Start the policy, as `~/start` does. It is stepped only from here until it ends."""
        if self._timer.is_canceled():
            self._timer.reset()
        self.sense()
        self._policy.start(self.now_s(), *goal)
        return "Moving."

    def _stop(self) -> str:
        self._policy.stop()
        self._step()
        return "Stopped."

    def _step(self) -> None:
        self.sense()
        now_s = self.now_s()
        self._paused_steps = self._paused_steps + 1 if now_s == self._stepped_s else 0
        self._stepped_s = now_s
        if self._commanding and self._paused_steps > _LONGEST_PAUSE_STEPS:
            # To the policy nothing ages, but the world may be another when the clock comes back.
            self._policy.stop()
            self._policy.state = "stopped: the clock stood still"
        twist = self._policy.step(now_s)
        if twist is not None or self._commanding:  # a last, zero twist starts the braking at once
            stamped = twist_message(
                np.zeros(6) if twist is None else twist, header(now_s, self._frame)
            )
            command = EndEffectorCommand(
                header=stamped.header, twist=stamped.twist, source=self.get_fully_qualified_name()
            )
            if twist is not None and (grip := self.grip()):
                command.move_gripper = True
                command.gripper_opening_m = float(grip.opening_m)
                command.gripper_effort_n = float(grip.effort_n)
            self._commands.publish(command)
        self._commanding = twist is not None
        if not self._commanding:
            self._timer.cancel()
        self.stepped()
        if (state := self._policy.state) != self._told:
            self._told = state
            self._states.publish(String(data=state))
            self.problem(
                "move", f"The move {state}." * state.startswith("stopped"), DiagnosticStatus.WARN
            )

    def status(self) -> dict[str, Any]:
        return {"state": self._policy.state}
