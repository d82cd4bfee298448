"""Pad readings in a CSV file, as the PressTip robot logs them."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tactile_core.arrays import Array
from tactile_core.errors import TactileError
from tactile_core.tables import read_table
from tactile_drivers.pacing import Pacer
from tactile_drivers.pads.serial_link import PadReading

USUAL_RATE_HZ = 8.0
_PAD = re.compile(r"s_?(\d{1,2})_(\d{1,4})")
_TIMES = ("time_step", "time_s", "stamp_s", "time")


def has_pads(names: Collection[str]) -> bool:
    """Whether a header has columns such as s_1_0."""
    return any(map(_PAD.fullmatch, names))


@dataclass(frozen=True)
class PadLog:
    """N rows of readings."""

    times_s: Array
    values: Array  # N x arrays x channels
    acceleration: Array | None  # N x 3
    edges: list[str]  # each row's label, or empty


def read_pad_log(path: Path, channels: int) -> PadLog:
    """Columns s_<array>_<channel>, from s_1_0 on; and optionally a time, x, y, z and `edge`."""
    rows, edges, columns = [], [], list[str]()
    for row in read_table(path, has_pads, "s_1_0, s_1_1 and so on"):
        if not columns:
            found = {
                (int(match[1]), int(match[2])): name
                for name in row.header
                if (match := _PAD.fullmatch(name))
            }
            arrays = max(array for array, _ in found)
            wanted = [
                (array, channel)
                for array in range(1, max(arrays, 1) + 1)
                for channel in range(channels)
            ]
            for array, channel in sorted(set(wanted) ^ set(found))[:1]:
                cause = "has the column" if (array, channel) in found else "lacks the column"
                raise TactileError(
                    f"{path} {cause} s_{array}_{channel}, but the profile has {channels} channels."
                )
            axes = [axis for axis in "xyz" if axis in row.header]
            if 0 < len(axes) < 3:
                raise TactileError(f"{path} lacks the column {min(set('xyz') - set(axes))}.")
            times = [name for name in _TIMES if name in row.header][:1]
            columns = [*(found[key] for key in wanted), *axes, *times]
        rows.append(row.numbers(columns))
        edges.append(row.text("edge") or "")
    if not rows:
        raise TactileError(f"{path} has no rows under its header.")
    table = np.array(rows)
    times_s = table[:, -1] if times else np.arange(len(table)) / USUAL_RATE_HZ
    acceleration = table[:, len(wanted) :][:, :3] if axes else None
    return PadLog(
        times_s, table[:, : len(wanted)].reshape(len(table), -1, channels), acceleration, edges
    )


class TablePads:
    """Plays a file at its own pace."""

    def __init__(self, path: str, channels: int) -> None:
        if not path:
            raise TactileError("Set `path` to the CSV file to replay.")
        self.name, self.log = path, read_pad_log(Path(path).expanduser(), channels)

    def open(self) -> None:
        self._rows, self._pacer = iter(range(len(self.log.times_s))), Pacer()

    def read(self) -> PadReading:
        if (row := next(self._rows, None)) is None:
            raise EOFError
        acceleration = None if self.log.acceleration is None else self.log.acceleration[row]
        return PadReading(
            self._pacer.wait(self.log.times_s[row]), self.log.values[row], acceleration
        )

    def close(self) -> None:
        """It holds nothing open."""
