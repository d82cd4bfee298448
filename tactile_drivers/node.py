"""What the nodes of all drivers share: a reader, its diagnostics, and stamps."""

import time
from collections.abc import Sequence
from typing import Any

from rosgraph_msgs.msg import Clock
from std_msgs.msg import Header

from tactile_core.messages import header
from tactile_core.node import TactileNode
from tactile_core.parameters import Parameters
from tactile_drivers.reader import Reader, Source

_ENDED_AFTER_S = 0.5  # lets subscribers take the last readings


class DriverNode[P: Parameters](TactileNode[P]):
    """Publishes what a source reads."""

    sends_much = True

    def start(self, source: Source[Any], keep: int = 1, wait_for: Sequence[Any] = ()) -> None:
        """Read `source` from now, or from when a publisher in `wait_for` has a subscriber."""
        self.reader = Reader(source, self.publish, keep)
        self._wait_for = wait_for
        self._age_s = 0.0
        self._captured_s = self._busy_s = time.monotonic()
        self._clock_out: Any = None
        self.every(0.1, self._watch)

    def drive_clock(self) -> None:
        """Under `use_sim_time`, publish /clock from the source's own times."""
        self._clock_out = self.clock_publisher()

    def publish(self, reading: Any) -> None:
        """Turn one reading into messages. Runs on the reader's thread."""
        raise NotImplementedError

    def stamp(self, captured_s: float, frame_id: str, source_s: float | None = None) -> Header:
        """The header for a reading captured at that `time.monotonic()`."""
        self._captured_s, self._age_s = captured_s, time.monotonic() - captured_s
        if self._clock_out and source_s is not None:
            stamped = header(source_s, frame_id)
            self._clock_out.publish(Clock(clock=stamped.stamp))
            return stamped
        return header(max(self.now_s() - self._age_s, 0.0), frame_id)

    def status(self) -> dict[str, Any]:
        self.hardware_id = self.reader.source.name
        return self.reader.figures() | {
            "age_s": round(time.monotonic() - self._captured_s, 4),
            "capture_to_publish_s": round(self._age_s, 4),
        }

    def close(self) -> None:
        self.reader.stop()

    def _watch(self) -> None:
        waiting = self._wait_for and not any(p.get_subscription_count() for p in self._wait_for)
        now_s = time.monotonic()
        if not self.reader.started:
            # Matching is not mutual at once: the subscriber needs a moment to find us too.
            if waiting:
                self._busy_s = now_s
            elif not self._wait_for or now_s - self._busy_s > 0.5:
                self.reader.start()
        elif not self.reader.ended:
            self._busy_s = now_s
        self.finished = self.reader.ended and now_s - self._busy_s > _ENDED_AFTER_S
        self.problem("device", self.reader.problem)
