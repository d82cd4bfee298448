"""A recorder, for `record:=` and for machines without rosbag2."""

import re
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from tactile_core.errors import TactileError
from tactile_core.node import TactileNode
from tactile_core.parameters import Parameters, parameter
from tactile_drivers.recordings.writer import BagWriter

_GLOBAL_TOPICS = ("/tf", "/tf_static", "/diagnostics")
_RESERVE_BYTES = 200 << 20  # enough to finish the bag, and for the rest of the system


@dataclass(frozen=True)
class RecorderParameters(Parameters):
    bag: str = parameter("", "Folder of the new bag. It must not exist yet.")
    exclude: str = parameter(
        "/(overlay|markers|compressed(Depth)?|points|gel_(depth|normals|points)|(heat|pressure)_map"
        "|objects/labels|tool_flow|rosout|parameter_events|clock)$",
        "Regular expression of topics to leave out; by default those that can be made again.",
    )
    strip_namespace: bool = parameter(False, "Store topics as if the namespace were the root.")


class Recorder(TactileNode[RecorderParameters]):
    """Records the topics of its namespace, TF and diagnostics into an MCAP bag."""

    parameters_type = RecorderParameters

    def __init__(self, name: str = "recorder", **options: Any) -> None:
        super().__init__(name, **options)
        if not self.params.bag:
            raise TactileError("Set `bag` to the folder to record into.")
        try:
            self._excluded = re.compile(self.params.exclude or "$^")
        except re.error as error:
            raise TactileError(f"`exclude` is not a regular expression: {error}.") from None
        self._path = Path(self.params.bag).expanduser()
        self._bag: BagWriter | None = BagWriter(self._path)
        self._seen: set[str] = set()
        self._count = 0
        self.discover()
        self.every(0.1, self.discover)
        self.every(1.0, lambda: self._store(BagWriter.flush))

    def discover(self) -> None:
        """Subscribe to topics that have appeared, and stop before the disk is full."""
        if self._bag is None:
            return
        if shutil.disk_usage(self._path).free < _RESERVE_BYTES:
            self._give_up("the disk is nearly full")
            return
        inside = self.get_namespace().rstrip("/") + "/"
        shared = set(map(self.resolve_topic_name, _GLOBAL_TOPICS))  # a demo has its own
        for topic, kinds in self.get_topic_names_and_types():
            ours = topic.startswith(inside) or topic in shared
            if not ours or topic in self._seen or "/_" in topic or self._excluded.search(topic):
                continue
            if offers := [info.qos_profile for info in self.get_publishers_info_by_topic(topic)]:
                self._seen.add(topic)
                self._follow(self._bag, topic, kinds[0], offers)

    def _follow(self, bag: BagWriter, topic: str, kind: str, offers: list[QoSProfile]) -> None:
        latched = all(qos.durability == DurabilityPolicy.TRANSIENT_LOCAL for qos in offers)
        reliable = all(qos.reliability == ReliabilityPolicy.RELIABLE for qos in offers)
        inside = self.get_namespace().rstrip("/") + "/"
        stored = (
            "/" + topic.removeprefix(inside).lstrip("/") if self.params.strip_namespace else topic
        )
        module, _, name = kind.replace("/", ".").rpartition(".")
        try:
            message_type = getattr(import_module(module), name)
            bag.declare(stored, kind, latched)
        except (ImportError, AttributeError, TactileError):
            advice = f"{topic} is not recorded: {kind} is not installed here."
            self.problem(topic, advice, DiagnosticStatus.WARN)
            return
        qos = QoSProfile(
            depth=200,
            reliability=ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT,
            durability=DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE,
        )
        self.create_subscription(message_type, topic, partial(self._write, stored), qos, raw=True)

    def _write(self, topic: str, data: bytes) -> None:
        self._count += self._bag is not None
        self._store(BagWriter.write_raw, topic, self.get_clock().now().nanoseconds, data)

    def _store(self, method: Callable[..., None], *args: Any) -> None:
        if self._bag is not None:
            try:
                method(self._bag, *args)
            except OSError as error:
                self._give_up(str(error))

    def _give_up(self, cause: str) -> None:
        self.problem("disk", f"Recording to {self._path} stopped: {cause}. Free some space.")
        self.close()

    def status(self) -> dict[str, Any]:
        return {"messages": self._count, "topics": len(self._seen)}

    def close(self) -> None:
        bag, self._bag = self._bag, None
        if bag is not None:
            try:
                bag.close()
            except OSError as error:
                self.problem("index", f"{self._path} has no index ({error}); it still reads.")
