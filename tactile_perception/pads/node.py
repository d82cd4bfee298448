"""`PadStream` as a node."""

from functools import partial
from typing import Any

from diagnostic_msgs.msg import DiagnosticStatus
from tactile_manipulation.msg import FootState, Taxels

from tactile_core.errors import TactileError
from tactile_core.messages import image_message
from tactile_core.node import TactileNode
from tactile_perception.pads.contact import ZERO_READINGS
from tactile_perception.pads.stream import (
    TOPICS,
    PadParameters,
    PadStream,
    in_namespace,
    pressure_map,
)


class PadNode(TactileNode[PadParameters]):
    """Publishes each array's `touch`, `contacts`, `edge` and `pressure_map`; for two, `feet`."""

    parameters_type = PadParameters

    def __init__(self, name: str = "pads", **options: Any) -> None:
        super().__init__(name, **options)
        self.stream = PadStream(self.params)
        kinds = {
            in_namespace(array, topic): kind
            for array in self.params.arrays
            for topic, kind in TOPICS.items()
        }
        self._outputs = {
            topic: self.publisher(kind, topic)
            for topic, kind in (kinds | {"feet": FootState}).items()
        }
        for array in self.params.arrays:
            self.subscribe(
                Taxels, in_namespace(array, "taxels"), partial(self._on_taxels, array), depth=100
            )
        self.offer("zero", self._zero)

    def _on_taxels(self, array: str, message: Taxels) -> None:
        for topic, result in self.stream.add(array, message):
            self._outputs[topic].publish(result)
        if (maps := self._outputs[in_namespace(array, "pressure_map")]).get_subscription_count():
            maps.publish(
                image_message(
                    pressure_map(self.stream.analysers[array].profile, self.stream.results[array]),
                    message.header,
                )
            )

    def _zero(self) -> str:
        if len(self.stream.analysers) < len(self.params.arrays):
            raise TactileError("Not every array has sent a reading yet.")
        for analyser in self.stream.analysers.values():
            analyser.zero()
        return f"Keep every array unloaded for {ZERO_READINGS} readings."

    def status(self) -> dict[str, Any]:
        stream = self.stream
        # It never zeroes by itself: the robot may be standing on its feet.
        zeroed = all(analyser.zeroed for analyser in stream.analysers.values())
        advice = f"Not zeroed. With no load, call {self.get_fully_qualified_name()}/zero."
        self.problem("zero", "" if zeroed else advice, DiagnosticStatus.WARN)
        self.problem("pads", " ".join(stream.problems()), DiagnosticStatus.WARN)
        self.problem(
            "pairing", stream.pairer.problem if stream.pairer else "", DiagnosticStatus.WARN
        )
        return {"zeroing": any(analyser.zeroing for analyser in stream.analysers.values())}
