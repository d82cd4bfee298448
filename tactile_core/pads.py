"""An array of pressure pads: its layout, and how it is read."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from tactile_core.arrays import Array
from tactile_core.errors import TactileError
from tactile_core.parameters import Parameters, parameter, read_yaml
from tactile_core.share import config_file

MAX_CHANNELS = 4096


@dataclass(frozen=True)
class PadProfile(Parameters):
    """One kind of array."""

    format_version: int = parameter(1, "Version of the file format.", limits=(1, 1))
    channels: int = parameter(1, "How many numbers a reading has.", limits=(1, MAX_CHANNELS))
    layout: tuple[str, ...] = parameter(
        ("0",), "Each row of the grid, as channels; `-` has no pad.", item=str
    )
    pitch_m: float = parameter(0.01, "Between neighbouring cells.", unit="m", limits=(1e-4, 1))
    full_scale: float = parameter(65535.0, "The reading at saturation.", limits=(1e-6, 1e12))
    link: str = parameter(
        "lines",
        "The board prints lines by itself, or answers `command` at a MicroPython prompt.",
        choices=("lines", "micropython"),
    )
    command: str = parameter("", "The MicroPython call that prints one reading as a list.")
    baud: int = parameter(115200, "Of the serial line.", limits=(300, 12_000_000))

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.link == "micropython" and not self.command:
            raise TactileError("The micropython link needs a `command`.")
        if (
            len(self.pads) != len(set(self.pads.tolist()))
            or not len(self.pads)
            or self.pads.max() >= self.channels
        ):
            raise TactileError(
                f"`layout` must name channels from 0 to {self.channels - 1}, each at most once."
            )

    @cached_property
    def grid(self) -> Array:
        """The channel of each cell, or -1."""
        try:
            rows = [
                [-1 if cell == "-" else int(cell) for cell in row.replace(",", " ").split()]
                for row in self.layout
            ]
            return np.array(rows, np.int16).reshape(len(rows), -1)
        except (ValueError, OverflowError):
            raise TactileError(
                "Each row of `layout` needs as many cells: channel numbers, or `-`."
            ) from None

    @cached_property
    def pads(self) -> Array:
        """The channels that are pads, row by row."""
        return np.asarray(self.grid[self.grid >= 0])

    @cached_property
    def spots(self) -> Array:
        """Each pad's column and row."""
        return np.argwhere(self.grid >= 0)[:, ::-1].astype(float)

    @staticmethod
    def load(name_or_path: "str | Path | PadProfile") -> "PadProfile":
        """A shipped profile by name, or a file."""
        if isinstance(name_or_path, PadProfile):
            return name_or_path
        values = read_yaml(path := config_file("pad", name_or_path))
        try:
            return PadProfile.from_mapping(values)
        except TactileError as error:
            raise TactileError(f"In {path}: {error}") from None

    @staticmethod
    def from_message(message: Any) -> "PadProfile":
        """The layout that a Taxels message carries."""
        cells, columns = [str(cell) for cell in message.layout], max(message.columns, 1)
        rows = tuple(" ".join(cells[n : n + columns]) for n in range(0, len(cells), columns))
        return PadProfile(1, len(message.values), rows, message.pitch_m, message.full_scale)

    def message_fields(self, values: Array) -> dict[str, Any]:
        """Those of a Taxels message, but for its header."""
        layout = {
            "columns": self.grid.shape[1],
            "layout": self.grid.ravel().tolist(),
            "pitch_m": self.pitch_m,
        }
        return {
            "values": np.asarray(values, float).tolist(),
            "full_scale": self.full_scale,
            **layout,
        }
