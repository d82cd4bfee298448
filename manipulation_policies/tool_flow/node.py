"""`ToolFlowPolicy` as a node."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sensor_msgs.msg import PointCloud2
from visualization_msgs.msg import Marker, MarkerArray

from manipulation_policies.episode import Episode
from manipulation_policies.policy_node import PolicyNode
from manipulation_policies.tool_flow.policy import ToolFlow, ToolFlowPolicy, ToolFlowSettings
from tactile_core.arrays import Array
from tactile_core.clouds import labelled_points
from tactile_core.errors import TactileError
from tactile_core.geometry import Pose
from tactile_core.markers import marker, replacing
from tactile_core.messages import copied_header
from tactile_core.parameters import parameter
from tactile_core.stamps import seconds
from tactile_core.transforms import ArmFrames, TransformTree

_ARROW_STEPS = 6  # an arrow shows the flow of this many steps, or it would be too short to see


@dataclass(frozen=True)
class ToolFlowParameters(ArmFrames, ToolFlowSettings):
    cloud_topic: str = parameter(
        "labelled_points", "A PointCloud2 whose `label` is 1 on the tool and 2 on the target."
    )
    speed: float = parameter(1.0, "Times that of the demonstrations.", limits=(0.01, 1))
    max_age_s: float = parameter(0.25, "An older cloud stops it.", unit="s", limits=(0.01, 1))
    time_allowed: float = parameter(
        1.5, "It ends after this many times the longest demonstration.", limits=(0.1, 100)
    )


def observed(cloud: Any, tree: TransformTree, frames: ArmFrames) -> tuple[Array, Array, Pose]:
    """A cloud's points and labels and the tool's pose at its time, in the base frame."""
    (points_m, labels), stamp_s = labelled_points(cloud), seconds(cloud.header.stamp)
    if cloud.header.frame_id != frames.base_frame:
        points_m = tree.lookup(frames.base_frame, cloud.header.frame_id, stamp_s).apply(points_m)
    return points_m, labels, tree.lookup(frames.base_frame, frames.tool_frame, stamp_s)


def flow_arrows(flow: ToolFlow, stamp: Any) -> MarkerArray:
    """One for each tool point."""
    ends_m = np.stack([flow.points_m, flow.points_m + _ARROW_STEPS * flow.flow_m], 1)
    arrows = [marker(stamp, Marker.ARROW, pair_m, (255, 160, 0), 0.004) for pair_m in ends_m]
    for arrow in arrows:
        arrow.scale.x = 0.002  # its shaft
    return replacing(stamp, arrows)


class ToolFlowNode(PolicyNode[ToolFlowParameters]):
    """Moves the tool as it was shown, once `~/start` is called. Publishes arrows as `tool_flow`."""

    parameters_type = ToolFlowParameters

    def __init__(self, name: str = "tool_flow", **options: Any) -> None:
        super().__init__(name, **options)
        params = self.params
        self._flow = ToolFlowPolicy(**params.values_of(ToolFlowSettings))
        duration_s = self._flow.duration_s * params.time_allowed / params.speed
        self.episode = Episode(params.max_age_s, duration_s, "finished")
        self._tree, self._arrows = self.follow_tf(), self.publisher(MarkerArray, "tool_flow")
        self.last: ToolFlow | None = None
        self.subscribe(PointCloud2, params.cloud_topic, self._on_cloud, depth=1)
        self.steer(self.episode, params.base_frame)

    def _on_cloud(self, cloud: PointCloud2) -> None:
        try:
            self.last = flow = self._flow.act(*observed(cloud, self._tree, self.params))
        except TactileError as error:
            self.episode.fail(str(error))
            return
        self.episode.offer(flow.twist * self.params.speed, seconds(cloud.header.stamp))
        if self._arrows.get_subscription_count():
            self._arrows.publish(
                flow_arrows(flow, copied_header(cloud.header, self.params.base_frame))
            )
