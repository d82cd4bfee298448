"""The least that a node can do with a frame: the baseline for latency through DDS."""

from typing import Any

from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import Image
from tactile_manipulation.msg import Touch


class Echo(Node):
    """Answers each frame with its header."""

    sends_much = finished = False

    def __init__(self, **options: Any) -> None:
        super().__init__("echo", **options)
        replies = self.create_publisher(Touch, "touch", 30)

        def reply(image: Any) -> None:
            replies.publish(Touch(header=image.header))

        self.create_subscription(
            Image,
            "image_raw",
            reply,
            qos_profile_sensor_data,
        )
