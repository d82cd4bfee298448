"""`GripPolicy` as a node."""

from dataclasses import dataclass
from functools import partial
from typing import Any

from diagnostic_msgs.msg import DiagnosticStatus
from sensor_msgs.msg import JointState
from tactile_manipulation.msg import EndEffectorCommand, Slip, Touch

from manipulation_policies.grip.policy import GripCommand, GripPolicy, GripSettings, GripState
from tactile_core.errors import TactileError
from tactile_core.messages import header
from tactile_core.node import TactileNode
from tactile_core.parameters import parameter
from tactile_core.stamps import seconds

_WARNINGS = {
    GripState.EMPTY: "Closed without feeling an object. Open the gripper and start again.",
    GripState.LOST: "The object is gone. Open the gripper and start again.",
    GripState.AT_LIMIT: "The object still slips at `max_squeeze_m`. Put it down.",
}


@dataclass(frozen=True)
class GripParameters(GripSettings):
    fingers: tuple[str, ...] = parameter(
        ("left", "right"), "Namespaces that hold each finger's `touch` and `slip`.", item=str
    )
    rate_hz: float = parameter(60.0, "How often it commands.", unit="Hz", limits=(20, 1000))


def command_message(
    command: GripCommand, effort_n: float, source: str, now_s: float
) -> EndEffectorCommand:
    """A command that moves the gripper and leaves the arm still."""
    return EndEffectorCommand(
        header=header(now_s, ""),
        source=source,
        move_gripper=True,
        gripper_opening_m=command.opening_m,
        gripper_effort_n=effort_n,
    )


class GripNode(TactileNode[GripParameters]):
    """Grips by touch once `~/start` is called, and publishes nothing before."""

    parameters_type = GripParameters

    def __init__(self, name: str = "grip", **options: Any) -> None:
        super().__init__(name, **options)
        self.policy = GripPolicy(self.params.fingers, self.params)
        self._commands = self.publisher(EndEffectorCommand, "end_effector_command")
        for finger in self.params.fingers:
            self.subscribe(Touch, f"{finger}/touch", partial(self._on_touch, finger))
            self.subscribe(Slip, f"{finger}/slip", partial(self._on_slip, finger))
        self.subscribe(JointState, "gripper_opening", self._on_opening)
        self.offer("start", self._start)
        self.offer("stop", self._stop)
        self.every(1 / self.params.rate_hz, self._step)

    def _on_touch(self, finger: str, touch: Touch) -> None:
        self.policy.sense_touch(finger, touch.touching, seconds(touch.header.stamp))

    def _on_slip(self, finger: str, slip: Slip) -> None:
        self.policy.sense_slip(finger, slip.slipping, seconds(slip.header.stamp))

    def _on_opening(self, state: JointState) -> None:
        if len(state.position) != 1:
            raise TactileError("Expected one position: the gap between the fingers, in metres.")
        self.policy.sense_opening(state.position[0], seconds(state.header.stamp))

    def _start(self) -> str:
        self.policy.start(self.now_s())
        return f"Started: {self.policy.state}."

    def _stop(self) -> str:
        self.policy.stop()
        self.resolved("grip")
        return "Stopped. The gripper stays as it is."

    def _step(self) -> None:
        now_s = self.now_s()
        if (command := self.policy.step(now_s)) is None:
            return
        source = self.get_fully_qualified_name()
        self._commands.publish(command_message(command, self.params.max_effort_n, source, now_s))
        if command.stale:
            self.problem(
                "grip", f"Holding still: no fresh {', '.join(command.stale)}. Check those nodes."
            )
        elif command.state in _WARNINGS:
            self.problem("grip", _WARNINGS[command.state], DiagnosticStatus.WARN)
        else:
            self.resolved("grip")

    def status(self) -> dict[str, Any]:
        return {"state": self.policy.state}
