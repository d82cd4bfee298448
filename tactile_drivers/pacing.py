"""Other clocks than ours: playing at their rate, and reading their stamps."""

import time

_LONGEST_PAUSE_S = 1.0
_CLOCK_CREEP = 2e-4  # how fast two clocks may drift apart, in seconds per second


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


class DeviceClock:
    """Maps a device's own stamps onto ours, free of the link's jitter."""

    def __init__(self) -> None:
        self._offset_s = self._arrived_s = 0.0

    def local(self, device_s: float, arrived_s: float) -> float:
        """The quickest arrival lately is the best estimate of how the two clocks differ."""
        delay_s = (
            arrived_s - device_s - self._offset_s - _CLOCK_CREEP * (arrived_s - self._arrived_s)
        )
        local_s = arrived_s - (delay_s if 0 < delay_s < 1 else 0)
        self._offset_s, self._arrived_s = local_s - device_s, arrived_s
        return local_s
