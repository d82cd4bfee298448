"""`InsertionPolicy` as a node."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from std_msgs.msg import Header
from tactile_manipulation.msg import MultimodalCode

from manipulation_policies.episode import Episode
from manipulation_policies.insertion.policy import InsertionPolicy, InsertionSettings, InsertionStep
from manipulation_policies.insertion.senses import Sensed, SenseStream, SenseTopics
from manipulation_policies.policy_node import PolicyNode
from tactile_core.errors import TactileError
from tactile_core.insertion import MAX_STEPS, PERIOD_S
from tactile_core.messages import header
from tactile_core.node import TactileNode
from tactile_core.parameters import parameter

MAX_AGE_S = 0.15


@dataclass(frozen=True)
class InsertionParameters(SenseTopics, InsertionSettings):
    time_limit_s: float = parameter(
        MAX_STEPS * PERIOD_S, "It gives up after this long.", unit="s", limits=(0.1, 3600)
    )


def code_message(step: InsertionStep, stamp: Header) -> MultimodalCode:
    """The code and the predicted contact."""
    return MultimodalCode(
        header=stamp, code=step.code, contact_probability=step.contact_probability
    )


def follow_senses(
    node: TactileNode[Any],
    senses: Collection[str],
    heard: Callable[[Sensed], None],
    failed: Callable[[str], None],
) -> None:
    """Subscribe to the topics in the node's parameters."""
    stream = SenseStream(node.params, senses, node.follow_tf())

    def on_message(topic: str, message: Any) -> None:
        try:
            if sensed := stream.add(topic, message):
                heard(sensed)
        except TactileError as error:
            failed(str(error))

    for topic, kind in stream.kinds.items():
        node.subscribe(
            kind,
            topic,
            partial(on_message, topic),
            depth=200 if topic == node.params.wrench_topic else 1,
        )


class InsertionNode(PolicyNode[InsertionParameters]):
    """Inserts the peg once `~/start` is called; `~/state` then says `succeeded` or `timed out`."""

    parameters_type = InsertionParameters

    def __init__(self, name: str = "insertion", **options: Any) -> None:
        super().__init__(name, **options)
        self._insertion = InsertionPolicy(**self.params.values_of(InsertionSettings))
        self.episode = Episode(MAX_AGE_S, self.params.time_limit_s, "timed out")
        self._codes, self._acted_s = self.publisher(MultimodalCode, "multimodal_code"), -np.inf
        follow_senses(self, self._insertion.encoder.senses, self._on_sensed, self.episode.fail)
        self.steer(self.episode, self.params.base_frame)

    def _on_sensed(self, sensed: Sensed) -> None:
        if 0 <= sensed.stamp_s - self._acted_s < 0.6 * PERIOD_S:
            return  # a fast camera would average the search away
        step, self._acted_s = self._insertion.act(sensed.seen), sensed.stamp_s
        self.episode.offer(np.append(step.displacement_m / PERIOD_S, np.zeros(3)), sensed.stamp_s)
        if step.seated:
            self.episode.end("succeeded")
        self._codes.publish(code_message(step, header(sensed.stamp_s, self.params.base_frame)))
