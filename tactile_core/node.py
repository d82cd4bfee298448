"""The base of every node: parameters, diagnostics, and input that is watched."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.clock import Clock
from rclpy.clock_type import ClockType
from rclpy.node import Node
from rclpy.publisher import Publisher
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.timer import Timer
from rosgraph_msgs.msg import Clock as ClockMessage
from std_srvs.srv import Trigger
from tf2_msgs.msg import TFMessage

from tactile_core.errors import TactileError
from tactile_core.geometry import quaternion_from_euler
from tactile_core.messages import header, transform_message
from tactile_core.parameters import Parameters
from tactile_core.transforms import TF_TOPICS, TransformTree

DIAGNOSE_EVERY_S, SILENT_AFTER_S = 1.0, 3.0
_ROS_OWN = ("use_sim_time", "start_type_description_service", "qos_overrides.")
_RIG_OWN = ("node", "remap", "rig_format")  # so that a rig file also serves as --params-file


@dataclass
class _Input:
    topic: str
    kind: type
    heard_s: float


class TactileNode[P: Parameters](Node):
    """A node whose parameters are a `Parameters` class, fixed once it has started."""

    parameters_type: ClassVar[type[Parameters]]
    sends_much: ClassVar[bool] = False  # streams of images or clouds need the large DDS profile
    moves_robot: ClassVar[bool] = False  # such a node is closed before all others
    params: P

    def __init__(self, name: str, **options: Any) -> None:
        super().__init__(name, automatically_declare_parameters_from_overrides=True, **options)
        try:
            self._declare()
        except TactileError:
            self.destroy_node()
            raise
        self.hardware_id = self.get_fully_qualified_name()
        self.finished = False  # set by a source that has played to its end
        self._problems: dict[str, tuple[bytes, str]] = {}
        self._inputs: list[_Input] = []
        self._diagnostics = self.publisher(DiagnosticArray, "/diagnostics")
        self.every(DIAGNOSE_EVERY_S, self._diagnose)

    def _declare(self) -> None:
        given = {
            name: self.get_parameter(name).value
            for name in self.get_parameters_by_prefix("")
            if not name.startswith(_ROS_OWN) and name not in _RIG_OWN
        }
        self.params = self.parameters_type.from_mapping(given)  # type: ignore[assignment]
        for name, declared in self.parameters_type.declarations().items():
            if name in given:
                self.undeclare_parameter(name)
            descriptor = ParameterDescriptor(
                description=declared.description,
                additional_constraints=declared.allowed(),
                read_only=True,
            )
            value = getattr(self.params, name)
            self.declare_parameter(name, value, descriptor, ignore_override=True)

    def now_s(self) -> float:
        """The node's clock, which follows /clock under `use_sim_time`."""
        return float(self.get_clock().now().nanoseconds * 1e-9)

    def every(self, period_s: float, callback: Callable[[], None]) -> Timer:
        """Call back on real time, so that a paused /clock cannot stop a watchdog."""
        return self.create_timer(period_s, callback, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def publisher(self, kind: type, topic: str, latched: bool = False) -> Publisher:
        """A reliable publisher, which both rviz and best-effort subscribers can hear."""
        durability = DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE
        return self.create_publisher(kind, topic, QoSProfile(depth=30, durability=durability))

    def clock_publisher(self) -> Publisher | None:
        """For a simulation or a replay: where its time goes, if the rig uses simulated time."""
        simulated = self.get_parameter("use_sim_time").value
        return self.publisher(ClockMessage, "/clock") if simulated else None

    def subscribe(
        self,
        kind: type,
        topic: str,
        callback: Callable[[Any], None],
        required: bool = True,
        depth: int = 10,
        latched: bool = False,
    ) -> None:
        """Subscribe as to a sensor. Bad messages are reported, and silence too if `required`."""
        watched = _Input(self.resolve_topic_name(topic), kind, time.monotonic())

        def guarded(message: Any) -> None:
            watched.heard_s = time.monotonic()
            with self.reporting(watched.topic, f"On {watched.topic}: "):
                callback(message)

        qos = QoSProfile(depth=depth, reliability=ReliabilityPolicy.BEST_EFFORT)
        if latched:
            qos = QoSProfile(depth=depth, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self.create_subscription(kind, topic, guarded, qos)
        if required:
            self._inputs.append(watched)

    def follow_tf(self) -> TransformTree:
        """A tree that /tf and /tf_static keep up to date."""
        tree = TransformTree()
        for topic, static in TF_TOPICS.items():
            self.subscribe(
                TFMessage, topic, partial(tree.add_message, static=static), False, 100, static
            )
        return tree

    def mount(
        self, parent: str, child: str, position_m: Sequence[float], rpy_rad: Sequence[float]
    ) -> None:
        """Fix a frame to another on /tf_static, unless `parent` is empty."""
        if parent:
            fixed = transform_message(
                header(self.now_s(), parent), child, position_m, quaternion_from_euler(*rpy_rad)
            )
            self.publisher(TFMessage, "/tf_static", latched=True).publish(
                TFMessage(transforms=[fixed])
            )

    def offer(
        self, service: str, action: Callable[..., str | dict[str, Any]], kind: type = Trigger
    ) -> None:
        """Serve `~/service`. The action returns a message or the reply's fields, or raises."""

        def answer(request: Any, response: Any) -> Any:
            try:
                fields = [getattr(request, name) for name in request.get_fields_and_field_types()]
                reply, response.success = action(*fields), True
                for name, value in (
                    {"message": reply} if isinstance(reply, str) else reply
                ).items():
                    setattr(response, name, value)
            except TactileError as error:
                response.message = str(error)
            return response

        self.create_service(kind, f"~/{service}", answer)

    def problem(self, key: str, message: str, level: bytes = DiagnosticStatus.ERROR) -> None:
        """Show a problem on /diagnostics until it is resolved or empty, and log it once."""
        if not message:
            self.resolved(key)
        elif self._problems.get(key) != (level, message):
            self._problems[key] = (level, message)
            if level == DiagnosticStatus.ERROR:
                self.get_logger().error(message)
            else:
                self.get_logger().warning(message)

    @contextmanager
    def reporting(self, key: str, lead: str = "") -> Iterator[None]:
        """Turn an error in the block into a problem, which the next clean pass resolves."""
        try:
            yield
        except TactileError as error:
            self.problem(key, f"{lead}{error}")
        else:
            self.resolved(key)

    def resolved(self, key: str) -> None:
        """Withdraw a problem, if there was one."""
        if self._problems.pop(key, None):
            self.get_logger().info(f"Recovered: {key}.")

    def status(self) -> dict[str, Any]:
        """Figures for /diagnostics, asked for once a second."""
        return {}

    def close(self) -> None:
        """Release devices and files. The node can still publish."""

    def _diagnose(self) -> None:
        for watched in self._inputs:
            if time.monotonic() - watched.heard_s > SILENT_AFTER_S:
                self.problem(watched.topic, self._explain_silence(watched), DiagnosticStatus.WARN)
        values = [KeyValue(key=key, value=str(value)) for key, value in self.status().items()]
        problems = list(self._problems.values())
        status = DiagnosticStatus(
            level=max((level for level, _ in problems), default=DiagnosticStatus.OK),
            name=self.get_fully_qualified_name(),
            message=" ".join(message for _, message in problems) or "OK",
            hardware_id=self.hardware_id,
            values=values,
        )
        self._diagnostics.publish(DiagnosticArray(header=header(self.now_s(), ""), status=[status]))

    def _explain_silence(self, watched: _Input) -> str:
        if self.count_publishers(watched.topic) == 0:
            similar = [
                topic
                for topic, kinds in self.get_topic_names_and_types()
                if any(kind.endswith(watched.kind.__name__) for kind in kinds)
                and self.count_publishers(topic)
                > sum(p.topic_name == topic for p in self.publishers)
            ]
            hint = f" Topics like it: {', '.join(similar)}." if similar else ""
            return f"Nothing publishes {watched.topic}. Start its source, or remap the topic.{hint}"
        return (
            f"No {watched.kind.__name__} arrives on {watched.topic}. "
            "Check the type and the diagnostics of its publisher."
        )
