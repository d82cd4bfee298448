"""When a learned policy's answers may move the arm."""

import math

from tactile_core.arrays import Array
from tactile_core.errors import TactileError

RUNNING = "running"


class Episode:
    """Holds the newest twist while it is fresh. Any fault ends it until the next `start`."""

    def __init__(self, max_age_s: float, duration_s: float, ending: str) -> None:
        self._max_age_s, self._duration_s, self._ending = max_age_s, duration_s, ending
        self.state = "idle"
        self._twist: Array | None = None
        self._fault, self._stamp_s, self._began_s = "", -math.inf, 0.0

    def offer(self, twist: Array, stamp_s: float) -> None:
        """Take the policy's answer to an observation of that time."""
        self._twist, self._stamp_s, self._fault = twist, stamp_s, ""

    def fail(self, cause: str) -> None:
        """An observation could not be used."""
        self._fault = cause.rstrip(".")
        self.end(f"stopped: {self._fault}")

    def end(self, state: str) -> None:
        """Finish, if it is running."""
        if self.state == RUNNING:
            self.state = state

    def start(self, now_s: float) -> None:
        """Refused unless the last observation was fresh and good."""
        if self._fault or abs(now_s - self._stamp_s) > self._max_age_s:
            raise TactileError(f"Cannot start: {self._fault or 'its input is stale'}.")
        self.state, self._began_s = RUNNING, now_s

    def stop(self) -> None:
        """Become idle."""
        self.state = "idle"

    def step(self, now_s: float) -> Array | None:
        """The twist for now, or None."""
        if abs(now_s - self._stamp_s) > self._max_age_s or now_s < self._began_s:
            self.end("stopped: its input is stale")
        if now_s - self._began_s > self._duration_s:
            self.end(self._ending)
        return self._twist if self.state == RUNNING else None
