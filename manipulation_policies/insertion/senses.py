"""Camera, wrench and pose messages paired by stamp: the same live and offline."""

from collections import deque
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
from geometry_msgs.msg import WrenchStamped
from tactile_manipulation.msg import Contacts

from manipulation_policies.insertion.inputs import GEL_FEATURES
from tactile_core.arrays import Array
from tactile_core.depth import message_depth_m
from tactile_core.errors import TactileError
from tactile_core.geometry import Pose
from tactile_core.images import image_rgb
from tactile_core.insertion import PERIOD_S, WINDOW, WINDOW_RATE_HZ, square_view
from tactile_core.messages import image_type, xyz
from tactile_core.pairing import Pairer
from tactile_core.parameters import parameter
from tactile_core.rgbd import RgbdTopics
from tactile_core.stamps import seconds
from tactile_core.transforms import ArmFrames, TransformTree

_HISTORY_S = 1.0
_LONGEST_GAP_S = 0.05  # between wrenches, or from the last one to the image
_GEL_AGE_S = 0.2


@dataclass(frozen=True)
class SenseTopics(RgbdTopics, ArmFrames):
    """Where the senses are."""

    wrench_topic: str = parameter(
        "wrench", "Zeroed, with the tool's weight removed, at 20 Hz or more."
    )
    gel_topics: tuple[str, ...] = parameter(
        (), "`Contacts` of each finger, for a model that learnt from gels.", item=str
    )


@dataclass(frozen=True)
class Sensed:
    """One camera frame, and all that goes with it."""

    stamp_s: float
    seen: dict[str, Array]
    tool: Pose
    frame_id: str
    depth: Any  # the message, if there was one


def resampled_window(stamps_s: Array, wrenches: Array, end_s: float) -> Array:
    """WINDOW readings at the model's rate. A faster sensor's readings are averaged, not dropped."""
    ticks_s = end_s - np.arange(WINDOW)[::-1] / WINDOW_RATE_HZ
    period_s = np.median(np.diff(stamps_s)) if len(stamps_s) > 1 else 1.0
    each = int(np.clip(round(1 / (WINDOW_RATE_HZ * max(period_s, 1e-6))), 1, 50))
    fine_s = (ticks_s[:, None] - np.arange(each) / (each * WINDOW_RATE_HZ)).ravel()
    columns = [
        np.interp(fine_s, stamps_s, column).reshape(WINDOW, each).mean(1) for column in wrenches.T
    ]
    return np.stack(columns, 1)


def _gel_features(message: Any) -> list[float]:
    if not message.contacts:
        return [0.0] * GEL_FEATURES
    first = message.contacts[0]
    sizes_m = (first.center.x, first.center.y, first.semi_major_m, first.semi_minor_m)
    return [1.0, *(100 * size_m for size_m in sizes_m), 1e4 * first.area_m2]


class SenseStream:
    """Feed it messages by topic, in the order of arrival, while `tree` follows TF."""

    def __init__(self, topics: SenseTopics, senses: Collection[str], tree: TransformTree) -> None:
        if ("gel" in senses) != bool(topics.gel_topics):
            raise TactileError(
                "`gel_topics` must be set for a model with the sense `gel`, and only then."
            )
        self._topics, self._tree = topics, tree
        self._images = [topics.color_topic, *([topics.depth_topic] if "depth" in senses else [])]
        self.kinds = {topic: image_type(topic) for topic in self._images}
        self.kinds |= {topics.wrench_topic: WrenchStamped} | dict.fromkeys(
            topics.gel_topics, Contacts
        )
        self._pairer = Pairer(self._images, topics.max_skew_s)
        self._waiting: deque[tuple[Any, ...]] = deque(maxlen=8)
        self._wrenches: deque[tuple[float, ...]] = deque(maxlen=20_000)  # stamp, force, torque
        self._wrench_frame = ""
        self._gels: dict[str, Any] = {}

    def add(self, topic: str, message: Any) -> Sensed | None:
        """The newest observation that this message completes. Raises if a sense has a gap."""
        stamp_s = seconds(message.header.stamp)
        if topic == self._topics.wrench_topic:
            if self._wrenches and stamp_s < self._wrenches[-1][0]:
                self._wrenches.clear()
            self._wrenches.append(
                (stamp_s, *xyz(message.wrench.force, message.wrench.torque).tolist())
            )
            self._wrench_frame = message.header.frame_id
            while self._wrenches[0][0] < stamp_s - _HISTORY_S:
                self._wrenches.popleft()
        elif topic in self._images:
            self._waiting.extend(self._pairer.add(topic, stamp_s, message))
        else:
            self._gels[topic] = message
        images, felt_s = None, self._wrenches[-1][0] if self._wrenches else -np.inf
        while (
            self._waiting
            and not 0.004 < seconds(self._waiting[0][0].header.stamp) - felt_s < _HISTORY_S
        ):
            images = self._waiting.popleft()
        return self._observation(*images) if images else None

    def _observation(self, colour: Any, depth: Any = None) -> Sensed:
        topics, stamp_s = self._topics, seconds(colour.header.stamp)
        rows = np.array(self._wrenches).reshape(-1, 7)
        start_s = stamp_s - WINDOW / WINDOW_RATE_HZ
        inside_s = rows[(rows[:, 0] > start_s) & (rows[:, 0] < stamp_s), 0]
        if np.diff([start_s, *inside_s, stamp_s]).max() > _LONGEST_GAP_S + 0.005:
            raise TactileError(f"{topics.wrench_topic} has a gap at the image's time")
        # The pose may come a moment after the image, and then the newest one serves.
        posed_s = min(stamp_s, self._tree.newest_s(topics.base_frame, topics.tool_frame) or stamp_s)
        tool = self._tree.lookup(topics.base_frame, topics.tool_frame, stamp_s, _LONGEST_GAP_S)
        before = self._tree.lookup(topics.base_frame, topics.tool_frame, posed_s - PERIOD_S)
        axes = self._tree.lookup(topics.base_frame, self._wrench_frame, stamp_s).rotation
        window = resampled_window(rows[:, 0], rows[:, 1:], stamp_s)
        seen = {
            "rgb": square_view(image_rgb(colour)),
            "wrenches": (window.reshape(-1, 3) @ axes.T).reshape(-1, 6).astype(np.float32),
            "motion": np.append(
                tool.position_m, (tool.position_m - before.position_m) / PERIOD_S
            ).astype(np.float32),
        }
        if depth is not None:
            seen["depth_m"] = np.nan_to_num(square_view(message_depth_m(depth)), posinf=0)
        for topic in topics.gel_topics:
            if (
                topic not in self._gels
                or abs(stamp_s - seconds(self._gels[topic].header.stamp)) > _GEL_AGE_S
            ):
                raise TactileError(f"{topic} is stale")
        if topics.gel_topics:
            seen["gels"] = np.array(
                [_gel_features(self._gels[t]) for t in topics.gel_topics], np.float32
            ).ravel()
        return Sensed(stamp_s, seen, tool, colour.header.frame_id, depth)
