"""Depth, colour and camera messages in, cloud messages out: the same live and offline."""

from dataclasses import dataclass
from typing import Any

from sensor_msgs.msg import PointCloud2

from tactile_core.depth import Intrinsics, message_depth_m
from tactile_core.images import image_rgb
from tactile_core.messages import cloud_message, copied_header, seconds
from tactile_core.pairing import Pairer
from tactile_core.parameters import parameter
from tactile_core.transforms import TransformTree
from tactile_perception.cloud.builder import CloudBuilder, CloudSettings


@dataclass(frozen=True)
class CloudParameters(CloudSettings):
    depth_topic: str = parameter(
        "camera/depth/image_raw", "A name that ends in /compressedDepth is read as CompressedImage."
    )
    info_topic: str = parameter("", "The depth's CameraInfo; by default `camera_info` beside it.")
    color_topic: str = parameter(
        "camera/color/image_raw", "Colour that the depth is aligned to; empty gives a plain cloud."
    )
    target_frame: str = parameter("", "Frame of the cloud; by default the camera's.")
    max_skew_s: float = parameter(
        0.02, "Depth and colour further apart than this are not paired.", unit="s", limits=(0, 1)
    )

    @property
    def camera_topic(self) -> str:
        """Where the CameraInfo is."""
        folder = self.depth_topic.removesuffix("/compressedDepth").rpartition("/")
        return self.info_topic or f"{folder[0]}{folder[1]}camera_info"


class CloudStream:
    """Feed it messages by topic, in the order of arrival."""

    def __init__(self, params: CloudParameters, tree: TransformTree) -> None:
        self._params, self._tree = params, tree
        self._builder = CloudBuilder(**params.values_of(CloudSettings))
        self.pairer = Pairer(
            [t for t in (params.depth_topic, params.color_topic) if t], params.max_skew_s
        )
        self.camera: Intrinsics | None = None

    def add(self, topic: str, message: Any) -> list[tuple[Any, ...]]:
        """Take a message, and return the sets of images that are ready for `cloud`."""
        if topic == self._params.camera_topic:
            self.camera = Intrinsics.from_message(message)
            return []
        return self.pairer.add(topic, seconds(message.header.stamp), message)

    def cloud(self, depth: Any, colour: Any = None) -> PointCloud2 | None:
        """The cloud of one set; None until the camera is known."""
        if self.camera is None:
            return None
        frame, pose = self._params.target_frame, None
        if frame:
            pose = self._tree.lookup(frame, depth.header.frame_id, seconds(depth.header.stamp))
        rgb = None if colour is None else image_rgb(colour)
        built = self._builder.build(message_depth_m(depth), self.camera, rgb, pose)
        return cloud_message(
            built.packed, built.fields, copied_header(depth.header, frame), built.packed.ndim == 2
        )
