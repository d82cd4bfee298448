"""What every force/torque source reads, and thinning a fast stream."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple


class Sample(NamedTuple):
    """One good reading."""

    captured_s: float  # on `time.monotonic()`
    wrench: tuple[float, ...]  # force in N, then torque in N m


class ForceTorqueSource:
    """Base of the sources: it counts what was withheld, and averages a fast stream down."""

    def __init__(self, name: str, max_rate_hz: float) -> None:
        self.name = name
        self.faults: Counter[str] = Counter()  # lost, reordered, corrupt, saturated, ...
        self._max_rate_hz = max_rate_hz
        self._block_size = 1
        self._block: list[Sample] = []
        self._last_s = 0.0

    def expect_rate(self, rate_hz: float) -> None:
        """Begin a stream of this rate."""
        self._block_size, self._block = max(math.ceil(rate_hz / self._max_rate_hz - 0.01), 1), []

    def thinned(self, samples: Sequence[Sample]) -> list[Sample] | None:
        """The means of the blocks that these samples complete, with stamps that never go back."""
        means = []
        for sample in samples:
            self._block.append(sample)
            if len(self._block) == self._block_size:
                columns = zip(*(entry.wrench for entry in self._block), strict=True)
                self._last_s = max(
                    self._block[self._block_size // 2].captured_s, self._last_s + 1e-6
                )
                means.append(
                    Sample(self._last_s, tuple(sum(c) / self._block_size for c in columns))
                )
                self._block = []
        return means if samples else None
