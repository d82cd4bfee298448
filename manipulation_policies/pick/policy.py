"""See, grasp, feel, recover."""

import math
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from manipulation_policies.episode import RUNNING, Episode
from manipulation_policies.gate.gate import Grip
from manipulation_policies.pick.feeling import Finger, GripForces, felt_quality
from manipulation_policies.waypoints import Waypoint, WaypointFollower
from tactile_core.arrays import Array
from tactile_core.errors import TactileError
from tactile_core.geometry import Pose, limited, rotvec_between
from tactile_core.parameters import parameter
from tactile_perception.grasping.results import CENTRE_ABOVE_TIPS_M, Grasp

MAX_AGE_S = 0.25
_FEEL_M_S, _CREEP_M_S, _DESCEND_M_S = 0.02, 0.035, 0.12
_STANDOFF_M, _TEST_LIFT_M, _SWING_M = 0.035, 0.037, 0.1
_SHORT_M = 0.008  # a hand that is stopped this near its goal still closes
_TRIED_M = 0.015
_LOOKS, _LOOK_WITHIN_S, _GENTLE_LIFTS = 3, 3.0, 2
_FORCE_OVER_S, _WEIGH_S, _FIRMER_S = 0.04, 0.25, 0.2
_BRUSH_N = 1.5  # the least force that is surely contact
_Motion = Generator[Array, None, bool]


@dataclass(frozen=True)
class PickSettings(GripForces):
    """The arm's part. Its base frame has z up."""

    place_m: tuple[float, ...] = parameter(
        (), "x, y, z of the surface where objects go. The arm waits above it.", unit="m"
    )
    clearance_m: float = parameter(
        0.2, "How high above that surface it travels.", unit="m", limits=(0.02, 2)
    )
    tool_to_tips_m: float = parameter(
        0.009, "From the tool frame to the fingertips.", unit="m", limits=(-0.5, 0.5)
    )
    speed_m_s: float = parameter(0.1, "Of travel.", unit="m/s", limits=(0.005, 1))
    turn_rad_s: float = parameter(0.5, "Of the hand.", unit="rad/s", limits=(0.01, 5))
    guard_n: float = parameter(
        8.0, "This much force ends an approach.", unit="N", limits=(0.5, 500)
    )
    deeper_m: float = parameter(
        0.006,
        "It feels its way this far past the planned depth, so that the gels face the object.",
        unit="m",
        limits=(0, 0.03),
    )
    fingers: tuple[str, ...] = parameter(
        ("left", "right"), "Namespaces of the gels. With none, it grips blind.", item=str
    )
    gel_reach_m: float = parameter(
        0.009, "From a gel's middle to its rim.", unit="m", limits=(0.001, 0.1)
    )
    min_felt_quality: float = parameter(0.4, "It regrasps what feels worse.", limits=(0, 1))
    max_grasps: int = parameter(4, "For one goal.", limits=(1, 100))


class Picker(Episode):
    """Tell it what the sensors report, give it grasps when it `wants_look`, and `step` it."""

    def __init__(self, settings: PickSettings) -> None:
        super().__init__(MAX_AGE_S, math.inf, "")
        self.settings, self.fingers = settings, {name: Finger() for name in settings.fingers}
        self.phase, self.tried = "", list[Grasp]()
        self.grip: Grip | None = None
        self.judged: list[Grasp] = []  # with the quality that was felt; the caller may empty it
        self._tool, self._gap_m, self._force_n = Pose(), 0.0, 0.0
        self._wrench_s = self._gap_s = -math.inf
        self._free_n = self._weight_n = 0.0  # the force on the empty hand, and what hangs from it
        self._grasps: Sequence[Grasp] | None = None
        self._now_s = self._step_s = self._look_s = self._load_n = self._slipped_s = 0.0
        self._holding, self._lifted_from_m = False, math.inf
        self._lifts = 0  # since the last delivery
        self._must_do = False  # no other grasp is left to try

    def sense_tool(self, tool: Pose, stamp_s: float) -> None:
        """The tool in the base frame."""
        self._tool = tool
        self.offer(np.zeros(6), stamp_s)

    def sense_force(self, up_n: float, stamp_s: float) -> None:
        """The force on the hand, along the base's z. An offset does no harm."""
        share = min(abs(stamp_s - self._wrench_s) / _FORCE_OVER_S, 1)
        self._force_n += (up_n - self._force_n) * share
        self._wrench_s = stamp_s

    @property
    def _up_n(self) -> float:
        return self._force_n - self._free_n

    def sense_opening(self, gap_m: float, stamp_s: float) -> None:
        """The gap between the fingers."""
        self._gap_m, self._gap_s = gap_m, stamp_s

    def wants_look(self, stamp_s: float) -> bool:
        """Whether an image of that time shows the heap with the arm out of the way."""
        return (
            self.state == RUNNING
            and self.phase == "looking"
            and self._grasps is None
            and stamp_s >= self._look_s
        )

    def sense_grasps(self, grasps: Sequence[Grasp], seen_from: Pose) -> None:
        """A plan, and where its camera was."""
        self._grasps = [replace(grasp, pose=seen_from @ grasp.pose) for grasp in grasps]

    def start(self, now_s: float, place_m: Sequence[float] = ()) -> None:
        """One object. After a stop with something in hand, it goes on to put that down."""
        place_m = place_m or self.settings.place_m
        if self.state == RUNNING or len(place_m) != 3 or not np.isfinite(place_m).all():
            raise TactileError(
                "Cannot start: it is busy."
                if self.state == RUNNING
                else "Cannot start: set `place_m` to x, y, z."
            )
        if stale := self._stale(now_s):
            raise TactileError(f"Cannot start: {stale} is stale.")
        super().start(now_s)
        self._free_n = self._force_n + self._weight_n * self._holding
        self.tried, self._now_s, self._script = [], now_s, self._pick(np.array(place_m))

    def step(self, now_s: float) -> Array | None:
        if stale := self._stale(now_s):
            self.end(f"stopped: {stale} is stale")
        if super().step(now_s) is None:
            return None
        self._step_s, self._now_s = now_s - self._now_s, now_s
        try:
            return next(self._script)
        except StopIteration as ending:
            self.end(ending.value)
        except TactileError as error:
            self.fail(str(error))
        return None

    def _stale(self, now_s: float) -> str:
        stamps_s = {"the wrench": self._wrench_s, "the gripper's opening": self._gap_s}
        stamps_s |= {
            f"the {name} gel": min(f.touch_s, f.slip_s) for name, f in self.fingers.items()
        }
        return next(
            (name for name, stamp_s in stamps_s.items() if not abs(now_s - stamp_s) <= MAX_AGE_S),
            "",
        )

    def _pick(self, place_m: Array) -> Generator[Array, None, str]:
        travel_m, looks = place_m[2] + self.settings.clearance_m, 0
        self._holding = self._holding and self._gap_m > 0.001
        while not self._holding:
            yield from self._return(place_m, travel_m)
            if len(self.tried) == self.settings.max_grasps or looks == _LOOKS:
                return "failed: no grasp held" if self.tried else "failed: no grasp is on offer"
            grasp = yield from self._look()
            looks = 0 if grasp else looks + 1
            if (
                grasp
                and (yield from self._approach(grasp, travel_m))
                and (yield from self._close(grasp))
            ):
                yield from self._lift(travel_m)
            if grasp and not self._holding:
                yield from self._release(grasp.width_m)
        self.phase = "carrying"
        for goal_m in (self._at_height(travel_m), np.append(place_m[:2], travel_m)):
            yield from self._go(goal_m, self.settings.speed_m_s)
        if not self._holding:
            return "failed: the object fell"
        self._lifts = 0
        yield from self._put_down(place_m)
        yield from self._return(place_m, travel_m)
        return "succeeded"

    def _return(self, place_m: Array, travel_m: float) -> _Motion:
        self.phase = "returning"
        yield from self._go(self._at_height(travel_m), self.settings.speed_m_s)
        return (yield from self._go(np.append(place_m[:2], travel_m), self.settings.speed_m_s))

    def _look(self) -> Generator[Array, None, Grasp | None]:
        self.phase, self._grasps, self._look_s = "looking", None, self._now_s
        yield from self._wait(_WEIGH_S)
        self._free_n = self._force_n
        if not (yield from self._wait(_LOOK_WITHIN_S, lambda: self._grasps is not None)):
            raise TactileError("no usable depth image came")
        offered: Sequence[Grasp] = self._grasps or ()
        return next(filter(self._is_new, offered), offered[0] if offered else None)

    def _is_new(self, grasp: Grasp) -> bool:
        at_m = grasp.pose.position_m
        return all(math.dist(at_m, old.pose.position_m) > _TRIED_M for old in self.tried)

    def _approach(self, grasp: Grasp, travel_m: float) -> _Motion:
        self._must_do = not self._is_new(grasp) or len(self.tried) + 1 == self.settings.max_grasps
        self.tried.append(grasp)
        self.phase, self.grip, settings = "approaching", Grip(grasp.width_m, 0), self.settings
        # The jaws are alike, so take the half turn that leaves the wrist nearer to rest.
        turns = [
            (grasp.pose @ Pose(quaternion=np.array(half))).quaternion
            for half in ((0, 0, 0, 1.0), (0, 0, 1.0, 0))
        ]
        turn = max(turns, key=lambda quaternion: abs(quaternion[1]))
        goal_m = grasp.pose.apply(np.array([0, 0, CENTRE_ABOVE_TIPS_M - settings.tool_to_tips_m]))
        yield from self._go(
            np.append(goal_m[:2], max(travel_m, goal_m[2] + 0.05)), settings.speed_m_s, turn
        )
        yield from self._wait(
            3, lambda: math.hypot(*rotvec_between(self._tool.quaternion, turn)) < 0.03, turn
        )
        for height_m, speed_m_s in ((_STANDOFF_M, settings.speed_m_s), (0.0, _DESCEND_M_S / 2)):
            if not (
                yield from self._go(
                    goal_m + (0, 0, height_m),
                    speed_m_s,
                    turn,
                    lambda: self._up_n > settings.guard_n,
                    True,
                )
            ):
                yield from self._go(self._tool.position_m + (0, 0, 0.004), _CREEP_M_S, exact=True)
                return bool(self._tool.position_m[2] - goal_m[2] < _SHORT_M)
        yield from self._creep(-settings.deeper_m, lambda: self._up_n > _BRUSH_N)
        yield from self._creep(0.004, lambda: self._up_n < _BRUSH_N / 2)
        return True

    def _creep(self, rise_m: float, stop: Callable[[], bool]) -> _Motion:
        """By the clock, since a wall of the workspace may hold the arm back."""
        velocity_m_s = (0, 0, math.copysign(_FEEL_M_S, rise_m))
        return (yield from self._wait(abs(rise_m) / _FEEL_M_S, stop, None, velocity_m_s))

    def _close(self, grasp: Grasp) -> _Motion:
        self.phase, self.grip, gap_m = "closing", Grip(0, self.settings.first_grip_n), math.inf
        while gap_m - self._gap_m > 3e-4 and not (self._feels() and gap_m - self._gap_m < 1e-3):
            gap_m = self._gap_m
            yield from self._wait(0.2)
        self.phase = "judging"
        if self.fingers and not self._feels():  # a flat face shows only when it is pressed harder
            self.grip = Grip(0, self.settings.grip_n(0, 0, _FIRMER_S))
            yield from self._wait(_FIRMER_S, self._feels)
        quality = felt_quality(self.fingers.values(), self.settings.gel_reach_m) * (
            self._gap_m > 0.001
        )
        self.judged.append(replace(grasp, quality=quality, width_m=self._gap_m))
        return quality >= self.settings.min_felt_quality or (self._must_do and quality > 0)

    def _lift(self, travel_m: float) -> _Motion:
        self.phase, self._holding, self._lifts = "lifting", True, self._lifts + 1
        self._load_n = self._weight_n = self._slipped_s = 0.0
        self._lifted_from_m = self._tool.position_m[2]
        yield from self._go(self._tool.position_m + (0, 0, _TEST_LIFT_M), _CREEP_M_S)
        yield from self._wait(_WEIGH_S)
        self._load_n = self._weight_n = max(-self._up_n, self._weight_n)
        self.phase = "carrying"
        return (
            yield from self._go(
                self._at_height(travel_m), self.settings.speed_m_s, stop=lambda: not self._holding
            )
        )

    def _put_down(self, place_m: Array) -> _Motion:
        self.phase = "placing"
        lowest_m = place_m[2] + self.settings.tool_to_tips_m + 0.003
        taken_m = max(self._lifted_from_m, lowest_m)
        # A long object may have swung down, and then meets the surface early.
        for above_m, speed_m_s in ((_SWING_M, _DESCEND_M_S * 2), (_STANDOFF_M, _DESCEND_M_S / 2)):
            goal_m = self._at_height(min(taken_m + above_m, self._tool.position_m[2]))
            yield from self._go(
                goal_m, speed_m_s, stop=lambda: self._up_n > self.settings.guard_n / 2
            )
        yield from self._go(
            self._at_height(lowest_m),
            _CREEP_M_S,
            stop=lambda: self._up_n > _BRUSH_N,
            exact=True,
        )
        return (yield from self._release(self._gap_m + 0.025))

    def _release(self, opening_m: float) -> _Motion:
        self._holding, self.grip = False, Grip(opening_m, 0)
        return (yield from self._wait(0.35))

    def _feels(self) -> bool:
        return bool(self.fingers) and all(finger.touching for finger in self.fingers.values())

    def _at_height(self, height_m: float) -> Array:
        return np.append(self._tool.position_m[:2], height_m)

    def _hold(self) -> None:
        """Follow the load while lifting, tighten on slip, and notice a loss."""
        self._holding &= self._gap_m > 0.001 or self.phase == "placing"
        if not (self._holding and self.fingers):
            return
        if self.phase == "lifting":  # in fast moves, the hand's own inertia would pass for load
            self._load_n = max(self._load_n, -self._up_n)
            if self._lifts > _GENTLE_LIFTS:  # what keeps slipping out is heavy, and not just pinned
                self._weight_n = self._load_n
        if self.phase != "placing" and not all(
            finger.touching and not finger.slipping for finger in self.fingers.values()
        ):
            self._slipped_s += self._step_s
        self.grip = Grip(0, self.settings.grip_n(self._load_n, self._weight_n, self._slipped_s))

    def _moving(self, velocity_m_s: Array, turn: Array | None) -> Array:
        self._hold()
        miss_rad = np.zeros(3) if turn is None else rotvec_between(self._tool.quaternion, turn)
        return np.append(velocity_m_s, limited(6 * miss_rad, self.settings.turn_rad_s))

    def _go(
        self,
        goal_m: Array,
        speed_m_s: float,
        turn: Array | None = None,
        stop: Callable[[], bool] = bool,
        exact: bool = False,
    ) -> _Motion:
        """Whether it arrived before `stop` held."""
        path = WaypointFollower(min(speed_m_s, self.settings.speed_m_s))
        path.waypoints.append(Waypoint(goal_m, exact=exact))
        while not (path.done or stop()):
            yield self._moving(path.velocity_m_s(self._tool.position_m, self._now_s), turn)
        return path.done

    def _wait(
        self,
        duration_s: float,
        until: Callable[[], bool] = bool,
        turn: Array | None = None,
        velocity_m_s: Sequence[float] = (0, 0, 0),
    ) -> _Motion:
        """Whether `until` came to hold in time."""
        end_s = self._now_s + duration_s
        while not until() and self._now_s < end_s:
            yield self._moving(np.array(velocity_m_s, float), turn)
        return until()
