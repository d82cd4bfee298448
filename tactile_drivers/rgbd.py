"""The topics of an RGB-D camera, real or simulated."""

from typing import Any

import numpy as np
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header

from tactile_core.arrays import Array
from tactile_core.depth import Intrinsics
from tactile_core.messages import image_message
from tactile_core.node import TactileNode


class RgbdPublishers:
    """`camera/color/...` and `camera/depth/...`, each with `image_raw` and `camera_info`."""

    def __init__(self, node: TactileNode[Any]) -> None:
        self.images = [
            node.publisher(Image, f"camera/{kind}/image_raw") for kind in ("color", "depth")
        ]
        self._infos = [
            node.publisher(CameraInfo, f"camera/{kind}/camera_info") for kind in ("color", "depth")
        ]

    @property
    def heard(self) -> bool:
        """Whether anything listens to either image."""
        return any(publisher.get_subscription_count() for publisher in self.images)

    def publish(self, rgb: Array, depth_m: Array, camera: Intrinsics, stamp: Header) -> None:
        """One aligned pair. Depth goes as metres, which keeps units finer than a millimetre."""
        matrix = np.array(
            [[camera.fx, 0, camera.cx, 0], [0, camera.fy, camera.cy, 0], [0, 0, 1, 0]]
        )
        info = CameraInfo(
            header=stamp,
            height=len(rgb),
            width=rgb.shape[1],
            distortion_model="plumb_bob",
            d=[0.0] * 5,
        )
        info.k, info.r, info.p = matrix[:, :3].ravel(), np.eye(3).ravel(), matrix.ravel()
        for publisher in self._infos:
            publisher.publish(info)
        self.images[0].publish(image_message(rgb, stamp))
        self.images[1].publish(
            image_message(np.where(depth_m > 0, depth_m, np.float32("nan")), stamp, "32FC1")
        )
