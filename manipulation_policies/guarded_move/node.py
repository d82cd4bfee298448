"""`GuardedMove` as a node."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticStatus
from tactile_manipulation.msg import EndEffectorCommand, Touch

from manipulation_policies.guarded_move.policy import GuardedMove, GuardedMoveSettings
from tactile_core.messages import header, twist_message
from tactile_core.node import TactileNode
from tactile_core.parameters import parameter
from tactile_core.stamps import seconds


@dataclass(frozen=True)
class GuardedMoveParameters(GuardedMoveSettings):
    base_frame: str = parameter("base_link", "Frame of `direction`.")


class GuardedMoveNode(TactileNode[GuardedMoveParameters]):
    """Moves the tool until it touches, once `~/start` is called."""

    parameters_type = GuardedMoveParameters

    def __init__(self, name: str = "guarded_move", **options: Any) -> None:
        super().__init__(name, **options)
        self.policy = GuardedMove(self.params)
        self._commands = self.publisher(EndEffectorCommand, "end_effector_command")
        self._commanding = False
        self.subscribe(Touch, "wrench_contact", self._on_contact)
        self.offer("start", self._start)
        self.offer("stop", self._stop)
        self.every(0.01, self._step)

    def _on_contact(self, contact: Touch) -> None:
        self.policy.sense_contact(contact.touching, seconds(contact.header.stamp))

    def _start(self) -> str:
        self.policy.start(self.now_s())
        return "Moving."

    def _stop(self) -> str:
        self.policy.stop()
        return "Stopped."

    def _step(self) -> None:
        twist = self.policy.step(now_s := self.now_s())
        if twist is not None or self._commanding:  # a last, zero twist starts the braking at once
            stamped = twist_message(
                np.zeros(6) if twist is None else twist, header(now_s, self.params.base_frame)
            )
            source = self.get_fully_qualified_name()
            self._commands.publish(
                EndEffectorCommand(header=stamped.header, twist=stamped.twist, source=source)
            )
        self._commanding = twist is not None

    def status(self) -> dict[str, Any]:
        state = self.policy.state
        self.problem(
            "move",
            f"The move {state}." if state.startswith("stopped") else "",
            DiagnosticStatus.WARN,
        )
        return {"state": state}
