"""Message times, of rclpy's and of rosbags' objects alike."""

from typing import Any


def seconds(stamp: Any) -> float:
    """A Time message in seconds."""
    return float(stamp.sec + stamp.nanosec * 1e-9)
