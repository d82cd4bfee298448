"""Depth images on disk, alone or listed with their cameras."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from tactile_core.arrays import Array
from tactile_core.depth import Intrinsics
from tactile_core.errors import TactileError
from tactile_core.images import check_size, read_pixels
from tactile_core.tables import Row, read_table

_LENS = ("fx", "fy", "cx", "cy")


def is_depth_file(path: Path) -> bool:
    """A NumPy file, or an image with one channel of more than eight bits."""
    suffix = path.suffix.lower()
    if suffix in (".png", ".tif", ".tiff") and path.is_file():
        pixels = read_pixels(path, cv2.IMREAD_UNCHANGED)
        return pixels.ndim == 2 and pixels.itemsize > 1
    return suffix == ".npy"


def read_depth_m(path: Path) -> Array:
    """Integers are millimetres, and floats are metres."""
    if path.suffix.lower() != ".npy":
        values = read_pixels(path, cv2.IMREAD_UNCHANGED)
    else:
        try:
            values = np.load(path, mmap_mode="r").squeeze()
        except (ValueError, EOFError, AttributeError):
            raise TactileError(f"{path} is damaged, or is no NumPy array of numbers.") from None
    if values.ndim != 2 or values.dtype.kind not in "iuf" or values.itemsize == 1:
        raise TactileError(
            f"{path} is not depth. Give one channel of 16-bit millimetres or of float metres."
        )
    check_size(values.shape[1], values.shape[0])
    return np.divide(values, 1 if values.dtype.kind == "f" else 1000, dtype=np.float32)


@dataclass(frozen=True)
class ListedScene:
    """One row of a list of depth images."""

    name: str
    depth_m: Array
    camera: Intrinsics
    row: Row


def listed_scenes(table: Path, needed: str, only: Sequence[str] = ()) -> Iterator[ListedScene]:
    """The rows of a CSV in which the column `needed` is filled in."""
    columns, count = ("depth", *_LENS, needed), 0
    for row in read_table(table, lambda names: set(columns) <= set(names), ", ".join(columns)):
        if row.text(needed) and row.matches("depth", only):
            lens = [value for column in _LENS if (value := row.number(column)) is not None]
            if len(lens) < 4 or not (name := row.text("depth")):
                raise row.error("depth, fx, fy, cx and cy must all be filled in.")
            count += 1
            camera = Intrinsics(lens[0], lens[1], lens[2], lens[3])
            yield ListedScene(name, read_depth_m(row.file("depth")), camera, row)
    if not count:
        raise TactileError(f"No chosen row of {table} has `{needed}` filled in.")
