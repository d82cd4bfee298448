"""`WrenchConditioner` as a node."""

import time
from dataclasses import dataclass
from typing import Any

from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import WrenchStamped
from tactile_manipulation.msg import Touch

from tactile_core.errors import TactileError
from tactile_core.messages import with_wrench, xyz
from tactile_core.node import TactileNode
from tactile_core.parameters import parameter
from tactile_core.stamps import seconds
from tactile_perception.wrench.conditioner import ZERO_WINDOW_S, WrenchConditioner, WrenchSettings

_CONTACT_EVERY_S = 0.009  # between changes, which go out at once


@dataclass(frozen=True)
class WrenchParameters(WrenchSettings):
    wrench_topic: str = parameter("wrench_raw", "Any WrenchStamped topic, in N and N m.")


class WrenchNode(TactileNode[WrenchParameters]):
    """Publishes the conditioned `wrench`, and `wrench_contact`."""

    parameters_type = WrenchParameters

    def __init__(self, name: str = "wrench", **options: Any) -> None:
        super().__init__(name, **options)
        if self.resolve_topic_name(self.params.wrench_topic) == self.resolve_topic_name("wrench"):
            raise TactileError("`wrench_topic` is this node's own output. Remap one of the two.")
        tree = self.follow_tf() if self.params.payload else None
        self.conditioner = WrenchConditioner(tree, **self.params.values_of(WrenchSettings))
        self._wrenches = self.publisher(WrenchStamped, "wrench")
        self._contacts = self.publisher(Touch, "wrench_contact")
        self._heard_s = self._told_s = 0.0
        self._contact = False
        self.subscribe(WrenchStamped, self.params.wrench_topic, self._on_wrench, depth=100)
        self.offer("zero", self._zero)

    def _on_wrench(self, raw: WrenchStamped) -> None:
        stamp = raw.header
        result = self.conditioner.process(
            xyz(raw.wrench.force, raw.wrench.torque), seconds(stamp.stamp), stamp.frame_id
        )
        self._wrenches.publish(with_wrench(raw, result.wrench.tolist()))
        self._heard_s = time.monotonic()
        if result.contact != self._contact or self._heard_s - self._told_s > _CONTACT_EVERY_S:
            self._contact, self._told_s = result.contact, self._heard_s
            verdict = {"touching": result.contact, "probability": result.probability}
            self._contacts.publish(
                Touch(header=stamp, has_reference=self.conditioner.zeroed, **verdict)
            )

    def _zero(self) -> str:
        if time.monotonic() - self._heard_s > ZERO_WINDOW_S:
            raise TactileError("No wrench is arriving to zero on. Check the sensor.")
        self.conditioner.zero()
        return "Zeroed."

    def status(self) -> dict[str, Any]:
        # It never zeroes by itself: the tool might be touching something.
        advice = f"Not zeroed. With the tool free, call {self.get_fully_qualified_name()}/zero."
        self.problem("zero", "" if self.conditioner.zeroed else advice, DiagnosticStatus.WARN)
        return {"contact": self._contact}
