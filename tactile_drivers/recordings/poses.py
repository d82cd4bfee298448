"""A bag's frames over its whole length, and its topics by the names that a node would use."""

import math

from tactile_core.errors import TactileError, unknown_name
from tactile_core.messages import message_pose
from tactile_core.stamps import seconds
from tactile_core.transforms import TransformTree
from tactile_drivers.recordings.bags import Bag, Losses


def topics_named(bag: Bag, name: str, *kinds: str) -> list[str]:
    """Those of these types that have this name, in any namespace unless it starts with a slash."""
    known = [topic.name for topic in bag.find_topics().values() if topic.type in kinds]
    exact = [topic for topic in known if topic.strip("/") == name.strip("/")]
    return exact or [topic for topic in known if topic.endswith(f"/{name}")]


def topic_named(bag: Bag, name: str, *kinds: str) -> str:
    """The only one of `topics_named`."""
    found = topics_named(bag, name, *kinds)
    if len(found) > 1:
        raise TactileError(f"{bag.path} has both {found[0]} and {found[1]}. Name one in full.")
    if not found:
        alike = [topic.name for topic in bag.topics.values() if topic.type in kinds]
        raise unknown_name(f"topic in {bag.path}:", name, alike or ["none of that type"])
    return found[0]


def bag_frames_tree(bag: Bag, tool_frame: str, losses: Losses) -> TransformTree:
    """All of its TF. A PoseStamped topic `tool_pose` stands in for the tool's frame."""
    tree, poses = TransformTree(math.inf), TransformTree(math.inf)
    topics = topics_named(bag, "tool_pose", "geometry_msgs/msg/PoseStamped")[:1]
    for topic, message in bag.messages(topics, tree, losses):
        with losses.counting(f"A pose on {topic} was skipped"):
            pose = message_pose(message.pose)
            poses.add(
                message.header.frame_id,
                tool_frame,
                (*pose.position_m, *pose.quaternion),
                seconds(message.header.stamp),
            )
    tree.adopt(poses)
    return tree
