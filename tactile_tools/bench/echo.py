"""The least that a node can do with a frame: the baseline for latency through DDS."""

import sys

from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import Image
from tactile_manipulation.msg import Touch

from tactile_core.runtime import Graph, stop_requests

if __name__ == "__main__":
    with stop_requests() as stop, Graph(sys.argv, sends_much=False) as graph:
        node = graph.add(Node, "echo")
        replies = node.create_publisher(Touch, "touch", 30)
        node.create_subscription(
            Image,
            "image_raw",
            lambda image: replies.publish(Touch(header=image.header)),
            qos_profile_sensor_data,
        )
        graph.spin(stop.is_set)
