"""An image stream under image_transport's names: raw, and compressed for slow links."""

from typing import Any

import numpy as np
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import Header

from tactile_core.arrays import Array
from tactile_core.depth import encode_depth
from tactile_core.images import encode_jpeg
from tactile_core.messages import image_message
from tactile_core.node import TactileNode


class ImageTopics:
    """Uint8 RGB, or float metres if `depth`. Each form is made only while someone listens."""

    def __init__(self, node: TactileNode[Any], topic: str, depth: bool = False) -> None:
        self._depth = depth
        self.publishers = [
            node.publisher(Image, topic),
            node.publisher(CompressedImage, f"{topic}/compressed{'Depth' * depth}"),
        ]

    @property
    def heard(self) -> bool:
        """Whether anything listens to either form."""
        return any(publisher.get_subscription_count() for publisher in self.publishers)

    def publish(self, pixels: Array, stamp: Header) -> None:
        """One image."""
        raw, packed = self.publishers
        if raw.get_subscription_count():
            if self._depth:
                pixels = np.where(pixels > 0, pixels, np.float32("nan"))
            raw.publish(image_message(pixels, stamp, "32FC1" if self._depth else "rgb8"))
        if packed.get_subscription_count():
            form = "32FC1; compressedDepth png" if self._depth else "rgb8; jpeg compressed bgr8"
            message = CompressedImage(header=stamp, format=form)
            message.data.frombytes(encode_depth(pixels) if self._depth else encode_jpeg(pixels, 95))
            packed.publish(message)
