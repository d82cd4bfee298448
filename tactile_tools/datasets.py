"""Labelled frames and clips, from a list in a CSV file, from folders by class, or from bags."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from tactile_core.arrays import Array
from tactile_core.errors import TactileError
from tactile_core.images import read_rgb
from tactile_core.share import shipped_names
from tactile_core.tables import Row, column_name, is_table, read_table
from tactile_drivers.recordings.footage import image_files, open_footage
from tactile_tools.evaluation.labels import Labels

_read_reference = lru_cache(maxsize=8)(read_rgb)


@dataclass(frozen=True)
class Origin:
    """Where an example comes from. Cross-validation keeps each of these on one side."""

    sensor: str
    sequence: str
    object: str
    profile: str = "generic"


@dataclass(frozen=True)
class LabelledFrame:
    rgb: Array
    reference: Array | None
    touch: bool
    origin: Origin
    circle_px: tuple[float, float, float] | None = None  # x, y, radius


@dataclass(frozen=True)
class LabelledClip:
    """One finger's recording. The clips of one `origin.sequence` share a label."""

    path: Path
    reference: Array | None
    slip: bool  # at some time in the trial
    origin: Origin
    fps: float = 0.0
    slip_span_s: tuple[float, float] | None = None


def _rows(
    table: Path, label: str, only: Sequence[str]
) -> Iterator[tuple[Row, Path, Array | None, Origin]]:
    for row in read_table(
        table, lambda names: "path" in names and label in names, f"path and {label}"
    ):
        path = row.file("path")
        if row.flag(label) is None or not row.matches("path", only):
            continue
        kind = (row.text("sensor") or "").lower()
        # The fingers of one trial are told apart by a suffix such as _cam0 or _left.
        trial = re.sub(
            r"_(cam\d+|left|right)$", "", str(path.with_name(path.stem) if path.is_file() else path)
        )
        sequence = row.text("sequence", "trial") or (trial if label == "slip" else str(path.parent))
        origin = Origin(
            row.text("source", "unit", "sensor") or table.stem,
            sequence,
            row.text("object") or sequence,
            row.text("profile") or (kind if kind in shipped_names("profile") else "generic"),
        )
        reference = _read_reference(row.file("reference")) if row.text("reference") else None
        yield row, path, reference, origin


def _class_folders(root: Path, label: str) -> Iterator[tuple[Path, bool, Array | None, Origin]]:
    """Folders named `<label>` and `no_<label>`, under [sensor/[object/...]]."""
    names = {label: True, f"no_{label}": False, f"no{label}": False}
    for folder in [root, *sorted(root.rglob("*"))]:
        if column_name(folder.name) in names and folder.is_dir():
            above = folder.parent.relative_to(root).parts if folder != root else ()
            references = [p for p in image_files(folder.parent) if p.stem.lower() == "reference"]
            sensor = str(root / above[0] if above else root)
            origin = Origin(
                sensor, str(folder.parent), above[1] if len(above) > 1 else str(folder.parent)
            )
            yield (
                folder,
                names[column_name(folder.name)],
                read_rgb(references[0]) if references else None,
                origin,
            )


def _label_file(recording: Path) -> Path | None:
    places = (recording / "labels.csv", recording.with_suffix(".csv"))
    return next((path for path in places if path.is_file()), None)


def labelled_frames(source: Path, only: Sequence[str] = ()) -> Iterator[LabelledFrame]:
    """Frames labelled touch or none. `only` filters a CSV's paths by shell patterns."""
    if is_table(source):
        for row, path, reference, origin in _rows(source, "touch", only):
            x, y, radius = (row.number(name) for name in ("cx", "cy", "radius_px"))
            circle = None if x is None or y is None or not radius else (x, y, radius)
            yield LabelledFrame(read_rgb(path), reference, bool(row.flag("touch")), origin, circle)
    elif folders := list(_class_folders(source, "touch")):
        for folder, touch, reference, origin in folders:
            yield from (
                LabelledFrame(read_rgb(path), reference, touch, origin)
                for path in image_files(folder)
            )
    elif label_file := _label_file(source):
        labels = Labels(label_file, source)
        starts_s = dict[str, float]()
        references = dict[str, Array]()
        for shot in open_footage(source):
            label = labels.of(
                "touch", shot, shot.stamp_s - starts_s.setdefault(shot.stream, shot.stamp_s)
            )
            if label is not None:
                origin = Origin(f"{source}:{shot.stream}", str(source), str(source))
                yield LabelledFrame(shot.rgb, references.get(shot.stream), label, origin)
                if not label:
                    references.setdefault(shot.stream, shot.rgb)
    else:
        raise TactileError(
            f"{source} has no labels. Give a CSV of path and touch, a folder with touch/ and "
            "no_touch/ in it, or a recording with a labels.csv."
        )


def labelled_clips(source: Path, only: Sequence[str] = ()) -> Iterator[LabelledClip]:
    """Videos, image folders or bags labelled slip or none."""
    if is_table(source):
        for row, path, reference, origin in _rows(source, "slip", only):
            start_s, end_s = row.number("slip_start"), row.number("slip_end")
            span_s = None if start_s is None else (start_s, end_s or float("inf"))
            yield LabelledClip(
                path, reference, bool(row.flag("slip")), origin, row.number("fps") or 0.0, span_s
            )
    elif folders := list(_class_folders(source, "slip")):
        for folder, slip, reference, origin in folders:
            for path in sorted(p for p in folder.iterdir() if not p.name.startswith(".")):
                yield LabelledClip(
                    path, reference, slip, Origin(origin.sensor, str(path), origin.object)
                )
    else:
        raise TactileError(
            f"{source} has no labels. Give a CSV of path and slip, "
            "or a folder with slip/ and no_slip/ in it."
        )
