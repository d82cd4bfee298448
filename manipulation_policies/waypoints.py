"""Straight moves of the tool, one after another."""

import math
from collections import deque
from dataclasses import dataclass

import numpy as np

from manipulation_policies.gate.gate import Grip
from tactile_core.arrays import Array
from tactile_core.errors import TactileError
from tactile_core.geometry import limited

_GAIN_PER_S = 6.0
_EXACT_M, _ROUGH_M = 0.002, 0.015
_STALL_S, _PROGRESS_M = 2.0, 0.001


@dataclass(frozen=True)
class Waypoint:
    """Where to go, what the gripper does meanwhile, and how long to stay."""

    position_m: Array
    grip: Grip | None = None
    dwell_s: float = 0.0
    exact: bool = False


class WaypointFollower:
    """Gives up when the tool stops getting nearer, as behind a disabled gate."""

    def __init__(self, speed_m_s: float) -> None:
        self.waypoints: deque[Waypoint] = deque()
        self.grip: Grip | None = None
        self._speed_m_s, self._nearest_m, self._progress_s = speed_m_s, math.inf, 0.0
        self._arrived_s: float | None = None

    @property
    def done(self) -> bool:
        """Whether none is left."""
        return not self.waypoints

    def velocity_m_s(self, tool_m: Array, now_s: float) -> Array:
        """Towards the first waypoint, which is dropped once it is reached."""
        point = self.waypoints[0]
        self.grip, miss_m = point.grip, point.position_m - tool_m
        if (distance_m := math.hypot(*miss_m)) < self._nearest_m - _PROGRESS_M:
            self._nearest_m, self._progress_s = distance_m, now_s
        if self._arrived_s is None and distance_m < (_EXACT_M if point.exact else _ROUGH_M):
            self._arrived_s = now_s
        if self._arrived_s is None and now_s - self._progress_s > _STALL_S:
            raise TactileError("the arm does not follow; check the gate's state")
        if self._arrived_s is not None and now_s - self._arrived_s >= point.dwell_s:
            self.waypoints.popleft()
            self._nearest_m, self._arrived_s = math.inf, None
        return limited(_GAIN_PER_S * np.asarray(miss_m), self._speed_m_s)
