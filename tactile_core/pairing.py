"""Matching messages of several topics by stamp, for live nodes and for bags."""

from collections import Counter, deque
from collections.abc import Sequence
from typing import Any

_UNPAIRED_IN_A_ROW = 5


class Pairer:
    """Gives each message of the first topic the nearest of every other, within `max_skew_s`."""

    def __init__(self, names: Sequence[str], max_skew_s: float, depth: int = 15) -> None:
        self._names, self._max_skew_s = list(names), max_skew_s
        self._queues: dict[str, deque[tuple[float, Any]]] = {
            name: deque(maxlen=depth) for name in names
        }
        self.paired = 0
        self.missing: Counter[str] = Counter()  # first-topic messages lost for want of each topic
        self.skew_s: dict[str, float] = {}  # of each topic's nearest message, last time
        self._run = 0
        self._wanting = ""

    def add(self, name: str, stamp_s: float, item: Any) -> list[tuple[Any, ...]]:
        """Take a message, and return the sets that are now complete, in the order of the names."""
        queue, leads = self._queues[name], self._queues[self._names[0]]
        if queue and stamp_s < queue[-1][0]:  # time went back, as when a bag loops
            queue.clear()
        sets = self._settle(force_one=queue is leads and len(leads) == leads.maxlen)
        queue.append((stamp_s, item))
        return sets + self._settle()

    def flush(self) -> list[tuple[Any, ...]]:
        """At the end of a recording: settle what still waits for a nearer partner."""
        return [found for _ in list(self._queues[self._names[0]]) for found in self._settle(True)]

    def _settle(self, force_one: bool = False) -> list[tuple[Any, ...]]:
        sets, leads = [], self._queues[self._names[0]]
        others = {name: self._queues[name] for name in self._names[1:]}
        # Until a topic has reached the stamp, a nearer message may still come.
        while leads and (
            force_one or all(q and q[-1][0] >= leads[0][0] - 1e-3 for q in others.values())
        ):
            force_one = False
            stamp_s, lead = leads.popleft()
            nearest = {
                n: min(q, key=lambda entry: abs(entry[0] - stamp_s)) for n, q in others.items() if q
            }
            self.skew_s = {name: entry[0] - stamp_s for name, entry in nearest.items()}
            absent = [
                n for n in others if not abs(self.skew_s.get(n, float("inf"))) <= self._max_skew_s
            ]
            self.missing.update(absent)
            self._run, self._wanting = (self._run + 1, absent[0]) if absent else (0, "")
            if not absent:
                self.paired += 1
                sets.append((lead, *(item for _, item in nearest.values())))
        return sets

    @property
    def problem(self) -> str:
        """Why the last few messages found no partner, or nothing."""
        if self._run < _UNPAIRED_IN_A_ROW:
            return ""
        if self._wanting not in self.skew_s:
            return f"Nothing on {self._wanting} goes with {self._names[0]}. Start its source."
        side = "ahead of" if self.skew_s[self._wanting] > 0 else "behind"
        return (
            f"{self._wanting} is over {self._max_skew_s:g} s {side} {self._names[0]}. Check "
            "their clocks."
        )
