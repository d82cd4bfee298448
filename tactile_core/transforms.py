"""The tree of frames over time, for live nodes and for bags."""

import math
from bisect import bisect_left
from collections import deque
from dataclasses import dataclass
from typing import Any

import numpy as np

from tactile_core.errors import TactileError
from tactile_core.geometry import Pose
from tactile_core.parameters import Parameters, parameter
from tactile_core.stamps import seconds

TF_TOPICS = {"/tf": False, "/tf_static": True}  # and whether each is static
_JUMP_BACK_S = 1.0  # a clock that goes back further than this was reset


@dataclass(frozen=True)
class ArmFrames(Parameters):
    """Where the arm is on TF."""

    base_frame: str = parameter("base_link", "Frame of the commands; its z is up.")
    tool_frame: str = parameter("tool0", "The tool point on TF. It must be the gate's.")


class _Link:
    def __init__(self, parent: str, static: bool) -> None:
        self.parent, self.static = parent, static
        self.stamps_s: deque[float] = deque()
        self.values: deque[tuple[float, ...]] = deque()  # x y z, then the quaternion

    def pose(self, index: int) -> Pose:
        values = np.array(self.values[index])
        return Pose(values[:3], values[3:] / math.hypot(*values[3:]))


class TransformTree:
    """Keeps `history_s` of each moving frame, and interpolates between samples."""

    def __init__(self, history_s: float = 5.0) -> None:
        self._history_s = history_s
        self._links: dict[str, _Link] = {}

    def add_message(self, message: Any, static: bool = False) -> None:
        """Take a TFMessage from rclpy or from a bag."""
        for stamped in message.transforms:
            at, turn = stamped.transform.translation, stamped.transform.rotation
            values = (at.x, at.y, at.z, turn.x, turn.y, turn.z, turn.w)
            stamp_s = None if static else seconds(stamped.header.stamp)
            self.add(stamped.header.frame_id, stamped.child_frame_id, values, stamp_s)

    def add(
        self, parent: str, child: str, values: tuple[float, ...], stamp_s: float | None = None
    ) -> None:
        """Take x y z and a quaternion; without a stamp they hold for ever. Nonsense is left out."""
        if not math.isfinite(sum(values)) or not 0.9 < math.hypot(*values[3:]) < 1.1:
            return
        parent, child, at_s = parent.lstrip("/"), child.lstrip("/"), stamp_s or 0.0
        link = self._links.get(child)
        if (
            link is None
            or link.parent != parent
            or stamp_s is None
            or link.static
            or at_s < link.stamps_s[-1] - _JUMP_BACK_S
        ):
            link = self._links[child] = _Link(parent, stamp_s is None)
        elif at_s <= link.stamps_s[-1]:
            return
        link.stamps_s.append(at_s)
        link.values.append(values)
        while link.stamps_s[0] < at_s - self._history_s:
            link.stamps_s.popleft()
            link.values.popleft()

    def adopt(self, other: "TransformTree") -> None:
        """Take over another tree's frames, in place of any of the same name."""
        self._links |= other._links

    def lookup(self, target: str, source: str, stamp_s: float, max_skew_s: float = 0.1) -> Pose:
        """`source` in `target` at that time. The nearest sample may be `max_skew_s` away."""
        up, down = self._path(target, source)
        pose = Pose()
        for frame in up:
            pose = self._at(frame, stamp_s, max_skew_s) @ pose
        for frame in reversed(down):
            pose = self._at(frame, stamp_s, max_skew_s).inverse() @ pose
        return pose

    def newest_s(self, target: str, source: str) -> float | None:
        """The latest time at which the way between two frames is known; None if it is fixed."""
        links = (self._links[frame] for frames in self._path(target, source) for frame in frames)
        return min((link.stamps_s[-1] for link in links if not link.static), default=None)

    def newest(self, target: str, source: str, now_s: float) -> tuple[Pose, float]:
        """The latest pose and its time. A fixed one is as of now."""
        stamp_s = self.newest_s(target, source) or now_s
        return self.lookup(target, source, stamp_s), stamp_s

    def _path(self, target: str, source: str) -> tuple[list[str], list[str]]:
        """The frames from each of the two up to their common ancestor, which is left out."""
        up, down = self._ancestry(source.lstrip("/")), self._ancestry(target.lstrip("/"))
        if up[-1] != down[-1]:
            known = {*self._links, *(link.parent for link in self._links.values())}
            missing = [frame for frame in (up[0], down[0]) if frame not in known]
            cause = f"TF has no frame '{missing[0]}'" if missing else "they are in separate trees"
            raise TactileError(f"No transform from '{source}' to '{target}': {cause}. Publish it.")
        while up and down and up[-1] == down[-1]:
            up.pop()
            down.pop()
        return up, down

    def _ancestry(self, frame: str) -> list[str]:
        chain = [frame]
        while link := self._links.get(chain[-1]):
            if link.parent in chain:
                raise TactileError(f"TF has a loop through '{link.parent}'. Fix its publishers.")
            chain.append(link.parent)
        return chain

    def _at(self, frame: str, stamp_s: float, max_skew_s: float) -> Pose:
        link = self._links[frame]
        if link.static:
            return link.pose(0)
        after = min(bisect_left(link.stamps_s, stamp_s), len(link.stamps_s) - 1)
        before = max(after - 1, 0)
        start_s, end_s = link.stamps_s[before], link.stamps_s[after]
        if min(abs(stamp_s - start_s), abs(stamp_s - end_s)) > max_skew_s:
            raise TactileError(
                f"TF has nothing for '{frame}' within {max_skew_s:g} s of the time asked for. "
                "Check its publisher, and that the clocks agree."
            )
        if not start_s < stamp_s < end_s:
            return link.pose(after)
        start, share = link.pose(before), (stamp_s - start_s) / (end_s - start_s)
        travel_m, turn_rad = start.motion_to(link.pose(after))
        return start.moved(travel_m * share, turn_rad * share)
