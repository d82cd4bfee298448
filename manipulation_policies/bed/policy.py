"""Look, pick, pull, let go, and look again."""

import math
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from manipulation_policies.bed.choice import Bed, Look, Pull, next_pull
from manipulation_policies.episode import RUNNING, Episode
from manipulation_policies.gate.gate import Grip
from manipulation_policies.waypoints import Waypoint, WaypointFollower
from tactile_core.arrays import Array
from tactile_core.errors import TactileError
from tactile_core.geometry import Pose
from tactile_core.parameters import parameter

MAX_POSE_AGE_S = 0.1
_LOOK_WITHIN_S = 3.0


@dataclass(frozen=True)
class BedSettings(Bed):
    """How the arm moves. It keeps its orientation, and looks from where it was started."""

    speed_m_s: float = parameter(0.1, "Of the tool.", unit="m/s", limits=(0.005, 1))
    lift_m: float = parameter(
        0.08, "How high above the bed a corner is carried.", unit="m", limits=(0.01, 1)
    )
    open_m: float = parameter(
        0.05, "The gripper's opening around the cloth.", unit="m", limits=(0.005, 0.3)
    )
    pinch_s: float = parameter(
        1.2, "How long the gripper takes to close or open.", unit="s", limits=(0.05, 20)
    )


class BedMaker(Episode):
    """Give it the tool's position often, and a `Look` whenever it `wants_look`."""

    def __init__(
        self,
        settings: BedSettings,
        choose: Callable[[Look, Bed, Sequence[Pull]], Pull | None] = next_pull,
    ) -> None:
        super().__init__(MAX_POSE_AGE_S, math.inf, "")
        self.settings, self._choose = settings, choose
        self.pulls: list[Pull] = []
        self.coverage = 0.0
        self._tool_m = self._home_m = np.zeros(3)
        self._path = WaypointFollower(settings.speed_m_s)
        self._still_s = 0.0

    @property
    def grip(self) -> Grip | None:
        """What the gripper should do now."""
        return self._path.grip

    def sense_tool(self, tool: Pose, stamp_s: float) -> None:
        """Where the tool is, in the base frame."""
        self._tool_m = tool.position_m
        self.offer(np.zeros(6), stamp_s)

    def start(self, now_s: float) -> None:
        if not self.settings.bed_m:
            raise TactileError("Cannot start: set `bed_m`.")
        super().start(now_s)
        self.pulls, self._home_m, self._still_s = [], self._tool_m, now_s
        self._path = WaypointFollower(self.settings.speed_m_s)

    def wants_look(self, stamp_s: float) -> bool:
        """Whether an image of that time shows the bed with the arm out of the way."""
        return self.state == RUNNING and self._path.done and stamp_s >= self._still_s

    def sense_look(self, look: Look) -> None:
        """Decide on the next pull."""
        settings, self.coverage = self.settings, float((look.covered > 0.5).mean())
        pull = self._choose(look, settings, self.pulls)
        if pull is None or len(self.pulls) == settings.max_pulls:
            self.end("succeeded" if pull is None else "gave up")
            return
        self.pulls.append(pull)
        top_m, opened, closed = settings.bed_m[4], Grip(settings.open_m, 0), Grip(0, 0)
        clear_m = max(look.surface_m[:, 2].max() + 0.04, top_m + settings.lift_m)
        # Never below the mattress, unless the corner hangs beside it.
        on_bed = bool(
            (np.abs(settings.local_m(pull.pick_m)[:2] / settings.size_m - 0.5) < 0.5).all()
        )
        pick_m = np.append(
            pull.pick_m[:2], max(pull.pick_m[2] - 0.004, top_m + 0.003 if on_bed else -math.inf)
        )

        def above(point_m: Array, height_m: float) -> Array:
            return np.append(point_m[:2], height_m)

        self._path.waypoints = deque(
            [
                Waypoint(above(pick_m, clear_m), opened),
                Waypoint(pick_m, opened, exact=True),
                Waypoint(pick_m, closed, settings.pinch_s),
                Waypoint(above(pick_m, max(top_m + settings.lift_m, pick_m[2])), closed),
                Waypoint(above(pull.place_m, top_m + 0.02), closed, exact=True),
                Waypoint(above(pull.place_m, top_m + 0.02), opened, settings.pinch_s),
                Waypoint(above(pull.place_m, clear_m), opened),
                Waypoint(self._home_m, opened, 0.2),
            ]
        )

    def step(self, now_s: float) -> Array | None:
        if super().step(now_s) is None:
            return None
        if self._path.done:
            if now_s - self._still_s > _LOOK_WITHIN_S:
                self.fail("no usable depth image came")
            return np.zeros(6)
        self._still_s = now_s
        try:
            return np.append(self._path.velocity_m_s(self._tool_m, now_s), np.zeros(3))
        except TactileError as error:
            self.fail(str(error))
            return None
