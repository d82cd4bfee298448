"""Close until every finger touches, then tighten only as much as slip demands."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from tactile_core.errors import TactileError
from tactile_core.parameters import Parameters, parameter

_LONGEST_STEP_S = 0.05  # a late call must not become a jump
_MAX_LEAD_M = 0.002  # how far a closing command may run ahead of a gripper that lags or stalls


@dataclass(frozen=True)
class GripSettings(Parameters):
    close_speed_m_s: float = parameter(
        0.01, "How fast the gap closes before contact.", unit="m/s", limits=(1e-4, 0.2)
    )
    preload_m: float = parameter(
        6e-4, "How much further it closes once all fingers touch.", unit="m", limits=(0, 0.01)
    )
    tighten_speed_m_s: float = parameter(
        0.004, "How fast the gap closes during slip.", unit="m/s", limits=(1e-4, 0.1)
    )
    max_squeeze_m: float = parameter(
        0.003,
        "Most that it closes beyond first contact. Too much crushes the object or the gel.",
        unit="m",
        limits=(0, 0.02),
    )
    min_opening_m: float = parameter(
        0.001, "It gives up here, before the gels press each other.", unit="m", limits=(0, 0.3)
    )
    max_effort_n: float = parameter(
        20.0, "Force limit passed to the gripper.", unit="N", limits=(0.1, 500)
    )
    stale_after_s: float = parameter(
        0.25, "With any input older than this, the opening is held.", unit="s", limits=(0.01, 5)
    )


class GripState(StrEnum):
    """Only CLOSING, HOLDING and TIGHTENING move the fingers, and never apart."""

    IDLE = "idle"
    CLOSING = "closing"
    HOLDING = "holding"
    TIGHTENING = "tightening"
    AT_LIMIT = "at limit"
    EMPTY = "empty"
    LOST = "lost"


@dataclass(frozen=True)
class GripCommand:
    """One step's decision."""

    opening_m: float
    state: GripState
    stale: tuple[str, ...]  # the inputs that are too old; the opening is held while there are any


class GripPolicy:
    """Tell it what the sensors report, and call `step` at a steady rate."""

    def __init__(self, fingers: Sequence[str], settings: GripSettings | None = None) -> None:
        if not fingers:
            raise TactileError("The grip policy needs at least one finger.")
        self.settings = settings or GripSettings()
        self.state = GripState.IDLE
        self._touching = dict.fromkeys(fingers, False)
        self._slipping = dict.fromkeys(fingers, False)
        inputs = [f"{finger} {sense}" for finger in fingers for sense in ("touch", "slip")]
        self._stamps_s = dict.fromkeys([*inputs, "gripper opening"], -math.inf)
        self._measured_m = self._target_m = self._contact_m = self._stepped_s = 0.0

    def sense_touch(self, finger: str, touching: bool, stamp_s: float) -> None:
        """Take a finger's touch verdict."""
        self._touching[finger], self._stamps_s[f"{finger} touch"] = touching, stamp_s

    def sense_slip(self, finger: str, slipping: bool, stamp_s: float) -> None:
        """Take a finger's slip verdict."""
        self._slipping[finger], self._stamps_s[f"{finger} slip"] = slipping, stamp_s

    def sense_opening(self, opening_m: float, stamp_s: float) -> None:
        """Take the measured gap between the fingers."""
        if math.isfinite(opening_m):
            self._measured_m, self._stamps_s["gripper opening"] = opening_m, stamp_s

    def start(self, now_s: float) -> None:
        """Begin closing from where the gripper is. Refused while any input is stale."""
        if stale := self._stale(now_s):
            raise TactileError(
                f"No fresh {', '.join(stale)}. Check those nodes, and that all clocks agree."
            )
        # Starting again while gripping must not add a second squeeze to the first.
        if self.state in (GripState.IDLE, GripState.EMPTY, GripState.LOST):
            self.state, self._target_m, self._stepped_s = GripState.CLOSING, self._measured_m, now_s

    def stop(self) -> None:
        """Go idle. The gripper stays as it is."""
        self.state = GripState.IDLE

    def step(self, now_s: float) -> GripCommand | None:
        """The opening to command now, or None while idle."""
        if self.state is GripState.IDLE:
            return None
        step_s, self._stepped_s = min(max(now_s - self._stepped_s, 0), _LONGEST_STEP_S), now_s
        stale = self._stale(now_s)
        if not stale and self.state is GripState.CLOSING:
            self._close(step_s)
        elif not stale and self.state not in (GripState.EMPTY, GripState.LOST):
            self._hold(step_s)
        return GripCommand(self._target_m, self.state, stale)

    def _close(self, step_s: float) -> None:
        settings = self.settings
        if all(self._touching.values()):
            self.state, self._contact_m = GripState.HOLDING, self._measured_m
        elif self._target_m <= settings.min_opening_m:
            self.state = GripState.EMPTY
        else:
            floor_m = max(settings.min_opening_m, self._measured_m - _MAX_LEAD_M)
            self._narrow(settings.close_speed_m_s * step_s, floor_m)

    def _hold(self, step_s: float) -> None:
        settings = self.settings
        floor_m = max(settings.min_opening_m, self._contact_m - settings.max_squeeze_m)
        if not any(self._touching.values()):
            self.state = GripState.LOST
        elif any(self._slipping.values()):
            self._narrow(settings.tighten_speed_m_s * step_s, floor_m)
            self.state = GripState.TIGHTENING if self._target_m > floor_m else GripState.AT_LIMIT
        else:
            preloaded_m = max(floor_m, self._contact_m - settings.preload_m)
            self._narrow(settings.close_speed_m_s * step_s, preloaded_m)
            self.state = GripState.HOLDING

    def _narrow(self, by_m: float, floor_m: float) -> None:
        self._target_m = min(self._target_m, max(self._target_m - by_m, floor_m))

    def _stale(self, now_s: float) -> tuple[str, ...]:
        limit_s = self.settings.stale_after_s
        return tuple(
            name for name, stamp_s in self._stamps_s.items() if not abs(now_s - stamp_s) <= limit_s
        )
