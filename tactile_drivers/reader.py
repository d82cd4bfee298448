"""Reading a device off the executor's thread, through hangs and unplugs."""

import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any, Protocol

from tactile_core.errors import TactileError

RETRY_AFTER_S = 0.5
HANGING_AFTER_S = 2.0


class Source[T](Protocol):
    """A device or a recording. Failures are `TactileError` or `OSError`; the end is `EOFError`."""

    name: str  # a serial number or an address, for diagnostics

    def open(self) -> None:
        """Find the device and start it. Called again after every failure."""

    def read(self) -> T | Sequence[T] | None:
        """Wait for the next reading, or a list of them. None stands for one that was discarded."""

    def close(self) -> None:
        """Release the device, whether or not it was opened."""


class Reader[T]:
    """Keeps a source open and hands its newest readings to `deliver`.

    Delivery has a thread of its own, so a slow consumer loses old readings and delays none.
    """

    def __init__(self, source: Source[T], deliver: Callable[[T], None], keep: int = 1) -> None:
        self.source = source
        self.delivered = self.dropped = self.discarded = self.reconnects = 0
        self.ended = False
        self._deliver, self._keep = deliver, keep
        self._failure = ""
        self._waiting: deque[T] = deque(maxlen=keep)
        self._changed = threading.Condition()
        self._stop = threading.Event()
        self._read_s = time.monotonic()
        self._rate_since = (self._read_s, 0)
        self._threads = [threading.Thread(target=f, daemon=True) for f in (self._read, self._pass)]

    def start(self) -> None:
        """Begin reading."""
        self._read_s = time.monotonic()
        for thread in self._threads:
            thread.start()

    def stop(self) -> None:
        """End both threads. One that hangs in a device's read is left behind."""
        self._stop.set()
        with self._changed:
            self._changed.notify()
        for thread in self._threads:
            if thread.is_alive():
                thread.join(1.0)

    @property
    def started(self) -> bool:
        """Whether `start` has been called."""
        return self._threads[0].ident is not None

    @property
    def problem(self) -> str:
        """What keeps readings from coming, or nothing."""
        if self._failure or self.ended or not self.started:
            return self._failure
        if time.monotonic() - self._read_s > HANGING_AFTER_S:
            return f"{self.source.name} has stopped answering. If this lasts, unplug and replug it."
        return ""

    def figures(self) -> dict[str, float]:
        """Counts, and the rate since the last call."""
        now_s, (then_s, then_count) = time.monotonic(), self._rate_since
        self._rate_since = (now_s, self.delivered)
        return {
            "rate_hz": round((self.delivered - then_count) / max(now_s - then_s, 1e-3), 1),
            "published": self.delivered,
            "dropped": self.dropped,
            "discarded": self.discarded,
            "reconnects": self.reconnects,
        }

    def _read(self) -> None:
        while not self._stop.is_set():
            try:
                self.source.open()
                while not self._stop.is_set():
                    self._accept(self.source.read())
            except EOFError:
                self.ended = True
                return
            except TactileError as error:
                self._failure = str(error)
            except Exception as error:  # SDKs raise what they like, and the node must stay up
                self._failure = f"{self.source.name} failed ({error}). Check its connection."
            finally:
                self.source.close()
            self._stop.wait(RETRY_AFTER_S)

    def _accept(self, reading: Any) -> None:
        self._read_s = time.monotonic()
        if reading is None:
            self.discarded += 1
            return
        if not (readings := reading if isinstance(reading, list) else [reading]):
            return
        self.reconnects += bool(self._failure and self.delivered)
        self._failure = ""
        with self._changed:
            self.dropped += max(len(self._waiting) + len(readings) - self._keep, 0)
            self._waiting.extend(readings)
            self._changed.notify()

    def _pass(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._waiting or self._stop.is_set())
                if self._stop.is_set():
                    return
                reading = self._waiting.popleft()
            self._deliver(reading)
            self.delivered += 1
