"""Wrenches from a CSV file."""

from collections.abc import Collection, Iterator
from pathlib import Path

from tactile_core.errors import TactileError
from tactile_core.tables import read_table
from tactile_drivers.force_torque.samples import ForceTorqueSource, Sample
from tactile_drivers.pacing import Pacer

_AXES = [
    [f"{stem}{axis}{unit}" for stem in stems for unit in units]
    for stems, units in (
        (("f", "force_"), ("", "_n")),
        (("t", "m", "torque_"), ("", "_nm", "_n_m")),
    )
    for axis in "xyz"
]
_TIMES = ("time_s", "stamp_s", "time", "t")
_NEEDS = "fx, fy, fz, tx, ty and tz (or force_x to torque_z), in N and N m"


def _is_header(names: Collection[str]) -> bool:
    return all(any(name in names for name in spellings) for spellings in _AXES)


def read_wrenches(path: Path, rate_hz: float) -> Iterator[tuple[float, tuple[float, ...]]]:
    """Each row's time in seconds and its wrench. Without a time column, rows follow `rate_hz`."""
    columns: list[str] = []
    for index, row in enumerate(read_table(path, _is_header, _NEEDS)):
        if not columns:
            columns = [
                name
                for names in (*_AXES, _TIMES)
                for name in [n for n in names if n in row.cells][:1]
            ]
            if len(columns) < 6:
                raise row.error("the row is too short.")
            if len(columns) == 6 and not rate_hz:
                raise TactileError(f"{path} has no column time_s. Add one, or give the rows' rate.")
        values = row.numbers(columns)
        if len(values) > 6 and abs(values[6]) > 1e10:
            raise row.error(f"{columns[6]} is too large to be seconds. Convert it.")
        yield values[6] if len(values) > 6 else index / rate_hz, tuple(values[:6])


class TableSource(ForceTorqueSource):
    """Plays a file at its own pace."""

    def __init__(self, path: str, rate_hz: float, max_rate_hz: float) -> None:
        if not path:
            raise TactileError("Set `path` to the CSV file to replay.")
        super().__init__(path, max_rate_hz)
        self._path, self._rate_hz = Path(path).expanduser(), rate_hz
        # Read once through, so that a bad row is found before the first is published.
        count, first_s, last_s = 0, 0.0, 0.0
        for count, (last_s, _) in enumerate(read_wrenches(self._path, rate_hz), 1):
            first_s = last_s if count == 1 else first_s
        if not count:
            raise TactileError(f"{path} has no rows under its header.")
        self.expect_rate((count - 1) / (last_s - first_s) if last_s > first_s else 1.0)

    def open(self) -> None:
        self._rows, self._pacer = read_wrenches(self._path, self._rate_hz), Pacer()

    def read(self) -> list[Sample] | None:
        if (row := next(self._rows, None)) is None:
            raise EOFError
        return self.thinned([Sample(self._pacer.wait(row[0]), row[1])])

    def close(self) -> None:
        """The file closes with its reader."""
