"""Recordings of feet: CSV logs, bags, NumPy files, and lists of them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tactile_core.arrays import Array
from tactile_core.errors import TactileError, unknown_name
from tactile_core.messages import xyz
from tactile_core.pads import PadProfile
from tactile_core.stamps import seconds
from tactile_core.tables import has_header, read_table
from tactile_drivers.pads.node import FEET
from tactile_drivers.pads.table import has_pads, read_pad_log
from tactile_drivers.recordings.bags import Bag, in_natural_order, storage_files
from tactile_drivers.recordings.poses import topic_named
from tactile_perception.pads.edges import DIRECTIONS, NO_EDGE

TAXELS = "tactile_manipulation/msg/Taxels"
_CODES = dict(
    zip(("1100", "1110", "0110", "0111", "0011", "1011", "1001", "1101"), DIRECTIONS, strict=True)
)
_MAX_SKEW_S = 0.2
_UNLOADED_PERCENTILE = 10


@dataclass(frozen=True)
class Source:
    """One file or bag, and the groups that it belongs to."""

    path: Path
    recording: str
    surface: str = ""
    day: str = ""
    labels: Path | None = None


def sources(paths: Sequence[Path], task: str, only: Sequence[str] = ()) -> Iterator[Source]:
    """Each path, or what it holds if it is a folder or a list with a column `path`."""
    for path in paths:
        if (path / "recordings.csv").is_file():
            path = path / "recordings.csv"
        if path.is_dir() and not storage_files(path):
            inside = in_natural_order(path.glob("[!.]*"))
            logs = [p for p in inside if p.is_dir() or p.suffix.lower() == ".csv"]
            yield from sources(logs, task, only)
        elif storage_files(path) or has_header(path, has_pads):
            yield Source(path, str(path))
        else:
            yield from _listed(path, task, only)


def _listed(table: Path, task: str, only: Sequence[str]) -> Iterator[Source]:
    needs = "`path`, or with s_1_0, s_1_1 and so on"
    for row in read_table(table, lambda names: "path" in names, needs):
        if (row.text("task") or task).lower() == task and row.matches("path", only):
            recording, surface, day = (
                (text or "").lower()
                for text in (row.text("recording", "path"), row.text("surface"), row.text("day"))
            )
            labels = row.file("labels") if row.text("labels") else None
            yield Source(row.file("path"), recording, surface, day, labels)


def _series(bag: Bag, name: str, kind: str) -> tuple[Array, list[object]]:
    messages = [record.decode() for record in bag.records([topic_named(bag, name, kind)])]
    if not messages:
        raise TactileError(f"{bag.path} has no message on {name}.")
    return np.array([seconds(message.header.stamp) for message in messages]), messages


def _nearest(stamps_s: Array, others_s: Array) -> tuple[Array, Array]:
    """For each stamp the nearest of the others, and whether that is near enough."""
    order = np.argsort(others_s)
    rows = order[np.searchsorted((others_s[order][1:] + others_s[order][:-1]) / 2, stamps_s)]
    return rows, np.abs(others_s[rows] - stamps_s) < _MAX_SKEW_S


def tilt_recording(source: Source, profile: PadProfile) -> tuple[Array, Array]:
    """Both feet's channels and the acceleration. A bag needs both `taxels` and an `imu`."""
    if not storage_files(source.path):
        log = read_pad_log(source.path, profile.channels)
        if log.acceleration is None or log.values.shape[1] != 2:
            raise TactileError(
                f"{source.path} needs the columns x, y and z, and s_1_ and s_2_ for two feet."
            )
        return log.values.reshape(len(log.values), -1), log.acceleration
    bag = Bag(source.path)
    topics = [*((f"{foot}/taxels", TAXELS) for foot in FEET), ("imu", "sensor_msgs/msg/Imu")]
    series = [_series(bag, *topic) for topic in topics]
    rows, near = zip(*(_nearest(series[0][0], stamps_s) for stamps_s, _ in series), strict=True)
    moments = [
        [messages[n] for (_, messages), n in zip(series, picks, strict=True)]
        for picks in np.array(rows).T[np.all(near, 0)]
    ]
    if not moments or any(
        len(foot.values) != profile.channels for moment in moments for foot in moment[:2]
    ):
        raise TactileError(
            f"{source.path} has no readings of {profile.channels} channels that agree in time "
            "with its imu."
        )
    return np.array([np.append(a.values, b.values) for a, b, _ in moments]), np.array(
        [xyz(imu.linear_acceleration) for *_, imu in moments]
    )


def edge_recording(source: Source, profile: PadProfile) -> tuple[Array, list[str]]:
    """Zeroed loads and their directions. Each pad's zero is its tenth percentile in this file."""
    if source.labels:
        values, labels = _grids(source.path, source.labels, profile)
    elif storage_files(source.path):
        bag = Bag(source.path)
        topics = [
            topic_named(bag, "taxels", TAXELS),
            topic_named(bag, "edge_label", "std_msgs/msg/String"),
        ]
        label = ""
        rows = []
        labels = []
        for record in bag.records(topics):
            if record.topic.name == topics[1]:
                label = record.decode().data
            elif len(reading := record.decode().values) == profile.channels:
                rows.append(reading)
                labels.append(label)
        values = np.array(rows).reshape(-1, profile.channels)[:, profile.pads]
    else:
        log = read_pad_log(source.path, profile.channels)
        values, labels = log.values[:, 0, profile.pads], log.edges
    names = {name.lower(): name for name in (*DIRECTIONS, NO_EDGE)}
    for label in {label.strip().lower() for label in labels} - {*names, ""}:
        raise unknown_name(f"edge in {source.path}:", label, names.values())
    if not any(kept := [bool(label.strip()) for label in labels]):
        raise TactileError(f"{source.path} has no reading with an edge's label.")
    loads = np.maximum(values - np.percentile(values, _UNLOADED_PERCENTILE, 0), 0)
    return loads[kept], [names[label.strip().lower()] for label in labels if label.strip()]


def _grids(path: Path, labels: Path, profile: PadProfile) -> tuple[Array, list[str]]:
    try:
        grids, codes = np.load(path), np.load(labels)
        if (
            grids.shape[1:] != profile.grid.shape
            or len(grids) != len(codes)
            or not np.isfinite(grids).all()
        ):
            raise ValueError
        return grids[:, profile.grid >= 0], [
            _CODES.get("".join(str(int(bit)) for bit in code), NO_EDGE) for code in codes
        ]
    except (ValueError, TypeError, EOFError):
        raise TactileError(
            f"{path} must hold finite grids of {profile.grid.shape}, and {labels.name} a code "
            "of four bits for each."
        ) from None
