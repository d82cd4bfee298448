"""Depth, colour and camera messages in, result messages out: the same live and offline."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, ClassVar

from diagnostic_msgs.msg import DiagnosticStatus
from sensor_msgs.msg import CameraInfo

from tactile_core.arrays import Array
from tactile_core.depth import Intrinsics, message_depth_m
from tactile_core.geometry import Pose
from tactile_core.images import image_rgb
from tactile_core.messages import copied_header, image_type
from tactile_core.node import TactileNode
from tactile_core.pairing import Pairer
from tactile_core.parameters import Parameters, parameter
from tactile_core.stamps import seconds
from tactile_core.transforms import TransformTree


@dataclass(frozen=True)
class RgbdTopics(Parameters):
    """Where a depth camera's messages are."""

    depth_topic: str = parameter(
        "camera/depth/image_raw", "A name that ends in /compressedDepth is read as CompressedImage."
    )
    info_topic: str = parameter("", "The depth's CameraInfo; by default `camera_info` beside it.")
    color_topic: str = parameter(
        "camera/color/image_raw", "Colour that the depth is aligned to; empty does without."
    )
    max_skew_s: float = parameter(
        0.02, "Depth and colour further apart than this are not paired.", unit="s", limits=(0, 1)
    )

    @property
    def camera_topic(self) -> str:
        """Where the CameraInfo is."""
        folder = self.depth_topic.removesuffix("/compressedDepth").rpartition("/")
        return self.info_topic or f"{folder[0]}{folder[1]}camera_info"


@dataclass(frozen=True)
class RgbdFrame:
    """A depth message with its camera and any colour, decoded when first needed."""

    depth: Any
    camera: Intrinsics
    colour: Any = None

    @cached_property
    def depth_m(self) -> Array:
        """Float32 metres."""
        return message_depth_m(self.depth)

    @cached_property
    def rgb(self) -> Array | None:
        """Uint8."""
        return None if self.colour is None else image_rgb(self.colour)

    @cached_property
    def header(self) -> Any:
        """The depth's stamp and frame."""
        return copied_header(self.depth.header)

    def pose_in(self, frame: str, tree: TransformTree) -> Pose:
        """Where the camera was."""
        return tree.lookup(frame, self.header.frame_id, seconds(self.header.stamp))


class RgbdStream:
    """Feed it messages by topic, in the order of arrival."""

    def __init__(self, params: RgbdTopics, coloured: bool) -> None:
        self._camera_topic = params.camera_topic
        self.images = [params.depth_topic, *filter(None, [params.color_topic * coloured])]
        self.pairer = Pairer(self.images, params.max_skew_s)
        self.camera: Intrinsics | None = None

    def add(self, topic: str, message: Any) -> list[RgbdFrame]:
        """Take a message, and return the complete frames; none until the camera is known."""
        if topic == self._camera_topic:
            self.camera = Intrinsics.from_message(message)
            return []
        return self._frames(self.pairer.add(topic, seconds(message.header.stamp), message))

    def flush(self) -> list[RgbdFrame]:
        """At the end of a recording: those that still wait for a nearer partner."""
        return self._frames(self.pairer.flush())

    def _frames(self, sets: list[tuple[Any, ...]]) -> list[RgbdFrame]:
        return [RgbdFrame(depth, self.camera, *rest) for depth, *rest in sets if self.camera]


def follow_rgbd(
    node: TactileNode[Any], coloured: bool, heard: Callable[[RgbdFrame], None], queue_depth: int = 1
) -> RgbdStream:
    """Subscribe to the topics in a node's parameters. Errors of `heard` show in its diagnostics."""
    topics: RgbdTopics = node.params
    stream = RgbdStream(topics, coloured)

    def on_message(topic: str, message: Any) -> None:
        for frame in stream.add(topic, message)[-queue_depth:]:
            with node.reporting("depth"):
                heard(frame)

    node.subscribe(
        CameraInfo, topics.camera_topic, partial(on_message, topics.camera_topic), required=False
    )
    for topic in stream.images:
        depth = queue_depth if topic == topics.depth_topic else 10
        node.subscribe(image_type(topic), topic, partial(on_message, topic), depth=depth)
    return stream


class Analysis[P: RgbdTopics]:
    """What one node makes of each frame. `tactile eval` runs the same object."""

    parameters_type: ClassVar[type[RgbdTopics]]
    topics: ClassVar[Mapping[str, type]]  # the main result comes first
    coloured = False
    uses_tf = False

    def __init__(self, params: P, tree: TransformTree) -> None:
        self.params, self.tree = params, tree

    def messages(self, frame: RgbdFrame, wanted: Collection[str]) -> Mapping[str, Any]:
        """A message for each wanted topic, and perhaps more."""
        raise NotImplementedError


class RgbdNode[P: RgbdTopics](TactileNode[P]):
    """Runs an `Analysis` on any camera's topics, while someone listens."""

    analysis_type: ClassVar[type[Analysis[Any]]]
    queue_depth: ClassVar[int] = 1  # work slower than the camera skips frames, and never lags

    def __init__(self, name: str, **options: Any) -> None:
        super().__init__(name, **options)
        self.analysis = self.analysis_type(self.params, TransformTree())
        if self.analysis.uses_tf:
            self.analysis.tree = self.follow_tf()
        self._outputs = {
            topic: self.publisher(kind, topic) for topic, kind in self.analysis.topics.items()
        }
        self.stream = follow_rgbd(self, self.analysis.coloured, self.on_frame, self.queue_depth)

    def on_frame(self, frame: RgbdFrame) -> None:
        """Publish what has a listener."""
        if wanted := [
            topic for topic, out in self._outputs.items() if out.get_subscription_count()
        ]:
            messages = self.analysis.messages(frame, wanted)
            for topic in wanted:
                self._outputs[topic].publish(messages[topic])

    def status(self) -> dict[str, Any]:
        pairer = self.stream.pairer
        advice = ""
        if self.stream.camera is None and pairer.paired > 10:
            advice = f"No CameraInfo arrives on {self.params.camera_topic}. Set `info_topic`."
        self.problem("pairing", pairer.problem or advice, DiagnosticStatus.WARN)
        skews = {f"skew_s {name}": round(skew_s, 4) for name, skew_s in pairer.skew_s.items()}
        return {
            "paired": pairer.paired,
            **skews,
            **{f"missing {n}": c for n, c in pairer.missing.items()},
        }
