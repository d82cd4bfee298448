"""Playing recorded or simulated time at its own rate."""

import time

_LONGEST_PAUSE_S = 1.0


class Pacer:
    """Waits until each reading is due."""

    def __init__(self, speed: float = 1.0) -> None:
        self._speed = speed
        self._last: tuple[float, float] | None = None

    def wait(self, source_s: float) -> float:
        """Sleep until `source_s` is due, and return when that was on `time.monotonic()`."""
        now_s = due_s = time.monotonic()
        if self._last:
            step_s = (source_s - self._last[0]) / self._speed
            due_s = self._last[1] + min(max(step_s, 0.0), _LONGEST_PAUSE_S)
            if due_s < now_s - 0.1:  # after a stall, go on from here: a burst would be dropped
                due_s = now_s
        time.sleep(max(due_s - now_s, 0.0))
        self._last = (source_s, due_s)
        return due_s
