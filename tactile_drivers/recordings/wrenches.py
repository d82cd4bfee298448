"""Wrenches from a bag."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tactile_core.arrays import Array
from tactile_core.errors import unknown_name
from tactile_core.stamps import seconds
from tactile_core.transforms import TransformTree
from tactile_drivers.recordings.bags import Bag, Losses

WRENCH = "geometry_msgs/msg/WrenchStamped"


class Reading(NamedTuple):
    stamp_s: float
    wrench: Array  # force, then torque
    frame_id: str


def wrench_topics(bag: Bag, chosen: str = "") -> list[str]:
    """The bag's WrenchStamped topics, or just the chosen one."""
    topics = [name for name, topic in bag.find_topics().items() if topic.type == WRENCH]
    matching = [name for name in topics if not chosen or name.strip("/") == chosen.strip("/")]
    if chosen and not matching:
        raise unknown_name("wrench topic", chosen, topics)
    return matching


def bag_wrenches(bag: Bag, topic: str, tree: TransformTree, losses: Losses) -> Iterator[Reading]:
    """The finite wrenches in recorded order, while `tree` follows the bag's TF."""
    for _, message in bag.messages([topic], tree, losses):
        stamp, force, torque = message.header.stamp, message.wrench.force, message.wrench.torque
        wrench = np.array([force.x, force.y, force.z, torque.x, torque.y, torque.z])
        if np.isfinite(wrench).all():
            yield Reading(seconds(stamp), wrench, message.header.frame_id)
        else:
            losses.add(f"A wrench on {topic} is not finite.")
