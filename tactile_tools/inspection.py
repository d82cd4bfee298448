"""`tactile inspect`: what a bag holds, counted by reading it."""

from collections import Counter
from pathlib import Path
from typing import Any

from tactile_core.errors import TactileError
from tactile_core.images import image_rgb
from tactile_drivers.recordings.bags import Bag, Record
from tactile_drivers.recordings.footage import is_colour_topic, is_depth_topic
from tactile_drivers.recordings.wrenches import WRENCH

_USES = {
    WRENCH: "tactile eval, and tactile calibrate force or payload",
    "tactile_manipulation/msg/Taxels": "tactile eval, and tactile train foot-tilt or foot-edge",
    "sensor_msgs/msg/PointCloud2": "with a `label` field, tactile train tool-flow",
    "sensor_msgs/msg/CameraInfo": "intrinsics for the depth beside it",
    "tf2_msgs/msg/TFMessage": "frames for clouds and payloads",
    **{
        f"tactile_manipulation/msg/{name}": "a result of this suite"
        for name in ("Touch", "Slip", "Contacts", "SeenObjects", "Grasps")
    },
}


def inspect_bag(path: Path) -> dict[str, Any]:
    """Messages by topic, what the suite can do with each topic, and what could not be read."""
    bag = Bag(path)
    counts: Counter[str] = Counter()
    uses: dict[str, str] = {}
    first_ns, last_ns = float("inf"), float("-inf")
    for record in bag.records():
        counts[record.topic.name] += 1
        first_ns, last_ns = min(first_ns, record.time_ns), max(last_ns, record.time_ns)
        if record.topic.name not in uses:
            uses[record.topic.name] = _use(record)
    if not bag.topics and (losses := bag.losses.summary()):
        raise TactileError(" ".join(losses))
    return {
        "messages": counts.total(),
        "duration_s": max(last_ns - first_ns, 0) * 1e-9,
        "topics": {
            name: {"type": topic.type, "count": counts[name], "use": uses.get(name, "nothing")}
            for name, topic in sorted(bag.topics.items())
        },
        "warnings": bag.losses.summary(),
    }


def _use(record: Record) -> str:
    if is_depth_topic(record.topic):
        return "tactile eval, for clouds, objects and grasps, if it has CameraInfo"
    if not is_colour_topic(record.topic):
        return _USES.get(record.topic.type, "nothing")
    try:
        height, width = image_rgb(record.decode()).shape[:2]
    except TactileError as error:
        return f"nothing: {error}"
    return f"tactile eval and replay, if these {width}x{height} frames show a gel"
