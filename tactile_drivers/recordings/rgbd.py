"""Depth frames from a bag."""

import re
from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Any

from tactile_core.arrays import Array
from tactile_core.depth import Intrinsics
from tactile_core.errors import TactileError, unknown_name
from tactile_core.rgbd import RgbdFrame, RgbdStream, RgbdTopics
from tactile_core.transforms import TransformTree
from tactile_drivers.recordings.bags import Bag, Losses
from tactile_drivers.recordings.footage import is_depth_topic


def rgbd_topics(bag: Bag, values: Mapping[str, Any]) -> dict[str, Any]:
    """`RgbdTopics`' values: as given, else for the first depth that has CameraInfo, else none."""
    topics = bag.find_topics()
    given = {name: value for name, value in values.items() if name in RgbdTopics.declarations()}
    for key in ("depth_topic", "color_topic", "info_topic"):
        if given.get(key) and given[key] not in topics:
            raise unknown_name(key, given[key], topics)
    depths = sorted(
        (n for n, t in topics.items() if is_depth_topic(t)), key=lambda n: ("aligned" not in n, n)
    )
    for depth in [given["depth_topic"]] if given.get("depth_topic") else depths:
        # Only our own cameras' depth, or one that says so, is known to be aligned to colour.
        raw = depth.removesuffix("/compressedDepth")
        colour = re.sub("aligned_depth_to_color/|depth/(?=image_raw)", "color/", raw)
        colours = [name for name in (colour, f"{colour}/compressed") if name in topics]
        found = {
            "depth_topic": depth,
            "color_topic": colours[0] if colours and colour != raw else "",
        }
        info = RgbdTopics.from_mapping(found | given).camera_topic
        if info in topics:
            return found | given
        if given.get("depth_topic"):
            raise TactileError(f"The bag has no {info}. Set info_topic:=.")
    return {}


def bag_frames(
    bag: Bag, params: RgbdTopics, stream: RgbdStream, tree: TransformTree, losses: Losses
) -> Iterator[RgbdFrame]:
    """In recorded order, while `tree` follows the bag's TF."""
    count = 0
    for topic, message in bag.messages([params.camera_topic, *stream.images], tree, losses):
        frames = []
        with losses.counting(f"A message on {topic} was skipped"):
            frames = stream.add(topic, message)
        count += len(frames)
        yield from frames
    yield from (last := stream.flush())
    if early := stream.pairer.paired - count - len(last):
        losses.add(f"{early} depth images were skipped: they came before any CameraInfo.")
    for topic, missing in stream.pairer.missing.items():
        losses.add(f"{missing} depth images had no partner on {topic}.")


def coloured_frames(path: Path, every: int) -> Iterator[tuple[Array, Intrinsics, Array]]:
    """Depth, camera and colour of every so many frames of a bag, as for training."""
    bag = Bag(path)
    if not (topics := rgbd_topics(bag, {})).get("color_topic"):
        raise TactileError(f"{path} has no depth with CameraInfo and aligned colour.")
    params = RgbdTopics.from_mapping(topics)
    for frame in islice(
        bag_frames(bag, params, RgbdStream(params, True), TransformTree(), Losses()), 0, None, every
    ):
        if frame.rgb is not None and frame.rgb.shape[:2] == frame.depth_m.shape:
            yield frame.depth_m, frame.camera, frame.rgb
