"""Move in a straight line until the wrist feels something."""

import math
from dataclasses import dataclass

import numpy as np

from tactile_core.arrays import Array
from tactile_core.errors import TactileError
from tactile_core.parameters import Parameters, parameter

MOVING, TOUCHED = "moving", "touched"


@dataclass(frozen=True)
class GuardedMoveSettings(Parameters):
    direction: tuple[float, ...] = parameter(
        (0.0, 0.0, -1.0), "Which way, in `base_frame`.", length=3
    )
    approach_speed_m_s: float = parameter(
        0.01, "Faster means a harder first touch.", unit="m/s", limits=(1e-4, 0.5)
    )
    max_distance_m: float = parameter(
        0.2, "It gives up after commanding this far.", unit="m", limits=(1e-3, 3)
    )
    stale_after_s: float = parameter(
        0.1, "An older contact verdict ends the move.", unit="s", limits=(0.01, 5)
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if not any(self.direction):
            raise TactileError("'direction' must not be zero.")


class GuardedMove:
    """Idle until started. Every end is final: it does not resume by itself."""

    def __init__(self, settings: GuardedMoveSettings | None = None) -> None:
        self.settings = settings or GuardedMoveSettings()
        self.state = "idle"
        self._touching, self._felt_s, self._began_s = False, -math.inf, 0.0

    def sense_contact(self, touching: bool, stamp_s: float) -> None:
        """Take the wrist's verdict."""
        self._touching, self._felt_s = touching, stamp_s
        if touching and self.state == MOVING:
            self.state = TOUCHED

    def start(self, now_s: float) -> None:
        """Begin. Refused unless the wrist is heard, and free."""
        if self._is_stale(now_s):
            raise TactileError("No fresh wrench_contact. Check the wrench node and its sensor.")
        if self._touching:
            raise TactileError(
                "The wrist feels contact already. If the tool is free, call wrench/zero."
            )
        self.state, self._began_s = MOVING, now_s

    def stop(self) -> None:
        """Go idle."""
        self.state = "idle"

    def step(self, now_s: float) -> Array | None:
        """The twist to command, or None."""
        settings = self.settings
        if self.state == MOVING and self._is_stale(now_s):
            self.state = "stopped: the wrist went stale"
        elif (
            self.state == MOVING
            and not 0
            <= (now_s - self._began_s) * settings.approach_speed_m_s
            < settings.max_distance_m
        ):
            self.state = "stopped: nothing within reach"
        if self.state != MOVING:
            return None
        return np.append(settings.direction, [0, 0, 0]) * (
            settings.approach_speed_m_s / math.hypot(*settings.direction)
        )

    def _is_stale(self, now_s: float) -> bool:
        return not abs(now_s - self._felt_s) <= self.settings.stale_after_s
