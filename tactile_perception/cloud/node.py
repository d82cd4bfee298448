"""`CloudBuilder` as a node."""

from functools import partial
from typing import Any

from diagnostic_msgs.msg import DiagnosticStatus
from sensor_msgs.msg import CameraInfo, PointCloud2

from tactile_core.messages import image_type
from tactile_core.node import TactileNode
from tactile_core.transforms import TransformTree
from tactile_perception.cloud.stream import CloudParameters, CloudStream


class CloudNode(TactileNode[CloudParameters]):
    """Publishes `points` from any camera's depth, colour and CameraInfo, while someone listens."""

    parameters_type = CloudParameters
    sends_much = True

    def __init__(self, name: str = "cloud", **options: Any) -> None:
        super().__init__(name, **options)
        params = self.params
        self._stream = CloudStream(
            params, self.follow_tf() if params.target_frame else TransformTree()
        )
        self._points = self.publisher(PointCloud2, "points")
        self.subscribe(
            CameraInfo,
            params.camera_topic,
            partial(self._on_message, params.camera_topic),
            required=False,
        )
        for topic in filter(None, (params.depth_topic, params.color_topic)):
            self.subscribe(image_type(topic), topic, partial(self._on_message, topic))

    def _on_message(self, topic: str, message: Any) -> None:
        for images in self._stream.add(topic, message):
            with self.reporting("cloud"):
                if self._points.get_subscription_count() and (cloud := self._stream.cloud(*images)):
                    self._points.publish(cloud)

    def status(self) -> dict[str, Any]:
        pairer = self._stream.pairer
        uncalibrated = self._stream.camera is None and pairer.paired > 10
        advice = (
            f"No CameraInfo arrives on {self.params.camera_topic}. Set `info_topic`."
            if uncalibrated
            else ""
        )
        self.problem("pairing", pairer.problem or advice, DiagnosticStatus.WARN)
        skews = {f"skew_s {name}": round(skew_s, 4) for name, skew_s in pairer.skew_s.items()}
        return {
            "paired": pairer.paired,
            **skews,
            **{f"missing {n}": c for n, c in pairer.missing.items()},
        }
