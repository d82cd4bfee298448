"""An insertion's senses from a bag."""

from collections.abc import Collection, Iterator
from dataclasses import replace

from manipulation_policies.insertion.senses import Sensed, SenseStream, SenseTopics
from tactile_core.images import COMPRESSED_IMAGE, IMAGE
from tactile_drivers.recordings.bags import Bag, Losses
from tactile_drivers.recordings.poses import bag_frames_tree, topic_named
from tactile_drivers.recordings.wrenches import WRENCH


class BagSenses:
    """Iterate over it for the observations that the node would have made."""

    def __init__(
        self, bag: Bag, topics: SenseTopics, senses: Collection[str], losses: Losses
    ) -> None:
        found = replace(
            topics,
            color_topic=topic_named(bag, topics.color_topic, IMAGE, COMPRESSED_IMAGE),
            wrench_topic=topic_named(bag, topics.wrench_topic, WRENCH),
            gel_topics=tuple(
                topic_named(bag, name, "tactile_manipulation/msg/Contacts")
                for name in topics.gel_topics
            ),
        )
        if "depth" in senses:
            found = replace(
                found, depth_topic=topic_named(bag, topics.depth_topic, IMAGE, COMPRESSED_IMAGE)
            )
        self._bag, self._losses = bag, losses
        self.tree = bag_frames_tree(bag, topics.tool_frame, losses)
        self._stream = SenseStream(found, senses, self.tree)

    def __iter__(self) -> Iterator[Sensed]:
        for record in self._bag.records(self._stream.kinds):
            sensed = None
            with self._losses.counting(f"A moment of {self._bag.path.name} was skipped"):
                sensed = self._stream.add(record.topic.name, record.decode())
            if sensed:
                yield sensed
