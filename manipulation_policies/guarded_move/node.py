"""`GuardedMove` as a node."""

from dataclasses import dataclass
from typing import Any

from tactile_manipulation.msg import Touch

from manipulation_policies.guarded_move.policy import GuardedMove, GuardedMoveSettings
from manipulation_policies.policy_node import PolicyNode
from tactile_core.parameters import parameter
from tactile_core.stamps import seconds


@dataclass(frozen=True)
class GuardedMoveParameters(GuardedMoveSettings):
    base_frame: str = parameter("base_link", "Frame of `direction`.")


class GuardedMoveNode(PolicyNode[GuardedMoveParameters]):
    """Moves the tool until it touches, once `~/start` is called."""

    parameters_type = GuardedMoveParameters

    def __init__(self, name: str = "guarded_move", **options: Any) -> None:
        super().__init__(name, **options)
        self.policy = GuardedMove(self.params)
        self.subscribe(Touch, "wrench_contact", self._on_contact)
        self.steer(self.policy, self.params.base_frame)

    def _on_contact(self, contact: Touch) -> None:
        self.policy.sense_contact(contact.touching, seconds(contact.header.stamp))
