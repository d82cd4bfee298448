"""The topics of an RGB-D camera, real or simulated."""

from typing import Any

from sensor_msgs.msg import CameraInfo
from std_msgs.msg import Header

from tactile_core.arrays import Array
from tactile_core.depth import Intrinsics
from tactile_core.messages import camera_info_message
from tactile_core.node import TactileNode
from tactile_drivers.image_topics import ImageTopics


class RgbdPublishers:
    """`camera/color/...` and `camera/depth/...`, each with `image_raw` and `camera_info`."""

    def __init__(self, node: TactileNode[Any]) -> None:
        self._colour = ImageTopics(node, "camera/color/image_raw")
        self._depth = ImageTopics(node, "camera/depth/image_raw", depth=True)
        self.images = self._colour.publishers + self._depth.publishers
        self._infos = [
            node.publisher(CameraInfo, f"camera/{kind}/camera_info") for kind in ("color", "depth")
        ]

    @property
    def heard(self) -> bool:
        """Whether anything listens to either image."""
        return self._colour.heard or self._depth.heard

    def publish(self, rgb: Array, depth_m: Array, camera: Intrinsics, stamp: Header) -> None:
        """One aligned pair. Depth goes as metres, which keeps units finer than a millimetre."""
        info = camera_info_message(camera, rgb.shape, stamp)
        for publisher in self._infos:
            publisher.publish(info)
        self._colour.publish(rgb, stamp)
        self._depth.publish(depth_m, stamp)
