"""A tool's motion and labelled clouds, from a bag."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from manipulation_policies.tool_flow.node import ToolFlowParameters, observed
from manipulation_policies.tool_flow.policy import PERIOD_S
from tactile_core.arrays import Array
from tactile_core.geometry import Pose
from tactile_core.stamps import seconds
from tactile_drivers.recordings.bags import Bag, Losses
from tactile_drivers.recordings.poses import bag_frames_tree, topic_named

CLOUD = "sensor_msgs/msg/PointCloud2"


@dataclass(frozen=True)
class Moment:
    """What the policy would see, and what the tool did next."""

    stamp_s: float
    points_m: Array
    labels: Array
    tool: Pose
    twist: Array

    @property
    def moving(self) -> bool:
        """Beyond a robot's jitter."""
        return math.hypot(*self.twist[:3]) > 0.005 or math.hypot(*self.twist[3:]) > 0.03


def bag_moments(bag: Bag, params: ToolFlowParameters, losses: Losses) -> Iterator[Moment]:
    """From the first motion on: a policy that learnt the wait before it would never start."""
    topic = topic_named(bag, params.cloud_topic, CLOUD)
    return _moments(bag, topic, params, losses)


def _moments(bag: Bag, topic: str, params: ToolFlowParameters, losses: Losses) -> Iterator[Moment]:
    tree, begun = bag_frames_tree(bag, params.tool_frame, losses), False
    for record in bag.records([topic]):
        moment = None
        with losses.counting(f"A cloud of {bag.path.name} was skipped"):
            cloud = record.decode()
            stamp_s = seconds(cloud.header.stamp)
            (points_m, labels, tool) = observed(cloud, tree, params)
            later = tree.lookup(params.base_frame, params.tool_frame, stamp_s + PERIOD_S)
            moment = Moment(
                stamp_s, points_m, labels, tool, np.concatenate(tool.motion_to(later)) / PERIOD_S
            )
        if moment and (begun := begun or moment.moving):
            yield moment
