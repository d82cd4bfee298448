"""A user's labels for a recording, and scores against them."""

import math
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Collection
from itertools import pairwise
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

from tactile_core.arrays import Array
from tactile_core.errors import TactileError
from tactile_core.tables import Row, read_table
from tactile_drivers.recordings.footage import Shot

OUTPUTS = ("touch", "slip")
_KEYS = ("frame", "path", "file", "time_s", "stamp_s", "start_s")
_NEEDS = f"touch or slip, and one of {', '.join(_KEYS)}"
_ROUNDING_S = 1e-3


def _is_header(names: Collection[str]) -> bool:
    return any(name in names for name in OUTPUTS) and any(key in names for key in _KEYS)


class Labels:
    """Rows keyed by frame number, file name, a time from which they hold, or an interval."""

    def __init__(self, path: Path, recording: Path) -> None:
        self._exact: dict[tuple[str, str, int | str], bool] = {}
        # (topic, output, whether the times are stamps) -> start, end, value
        self._spans: dict[tuple[str, str, bool], list[tuple[float, float, bool]]] = defaultdict(
            list
        )
        self._folder = (recording if recording.is_dir() else recording.parent).resolve()
        for row in read_table(path, _is_header, _NEEDS):
            for output in OUTPUTS:
                if (value := row.flag(output)) is not None:
                    self._add(row, (row.text("topic") or "").strip("/"), output, value)
        for (_, output, _), spans in self._spans.items():
            spans.sort()
            for first, second in pairwise(spans):
                overlap = second[0] < first[1] < math.inf or first[0] == second[0]
                if overlap and first[2] != second[2]:
                    raise TactileError(
                        f"{path} gives {output} two values at {second[0]:g} s. Keep one."
                    )
        if not self._exact and not self._spans:
            raise TactileError(f"{path} labels no frame of {recording}. Fill in {_NEEDS}.")

    def _add(self, row: Row, topic: str, output: str, value: bool) -> None:
        key: int | str | None = row.count("frame")
        if key is None and (text := row.text("path", "file")):
            file = Path(text.replace("\\", "/"))
            if (
                self._folder.parts[len(self._folder.parts) - len(file.parent.parts) :]
                != file.parent.parts
            ):
                return  # a list that covers other folders too
            key = file.name
        if key is not None:
            if self._exact.setdefault((topic, output, key), value) != value:
                raise row.error(f"{key} already has another {output} label. Keep one.")
            return
        column = next((name for name in ("time_s", "start_s", "stamp_s") if row.text(name)), "")
        start_s, end_s = row.number(column), row.number("end_s")
        if start_s is None:
            raise row.error(f"a label needs one of {', '.join(_KEYS)}.")
        if column == "start_s" and end_s is None:
            raise row.error("start_s needs an end_s. For a label that holds on, use time_s.")
        if end_s is not None and end_s <= start_s:
            raise row.error("end_s must come after the start.")
        self._spans[topic, output, column == "stamp_s"].append((start_s, end_s or math.inf, value))

    def of(self, output: str, shot: Shot, time_s: float) -> bool | None:
        """The label of a frame that lies `time_s` into its recording, if it has one."""
        for topic in (shot.stream.strip("/"), ""):
            for key in (shot.index, shot.file_name):
                if (value := self._exact.get((topic, output, key))) is not None:
                    return value
            for absolute, at_s in (
                (False, time_s + _ROUNDING_S),
                (True, shot.stamp_s + _ROUNDING_S),
            ):
                spans = self._spans.get((topic, output, absolute), [])
                index = bisect_right(spans, at_s, key=lambda span: span[0]) - 1
                if index >= 0 and at_s < spans[index][1]:
                    return spans[index][2]
        return None


def _share(part: float, whole: float) -> float | None:
    return round(part / whole, 4) if whole else None


class Confusion:
    """Counts of a yes-or-no answer against its label."""

    def __init__(self) -> None:
        self._counts: Counter[tuple[bool, bool]] = Counter()

    def add(self, label: bool, answer: bool) -> None:
        """Count one case."""
        self._counts[bool(label), bool(answer)] += 1

    def figures(self) -> dict[str, Any]:
        """The usual scores. Those that no case defines are None."""
        hits, misses, alarms, rests = (
            self._counts[a, b] for a in (True, False) for b in (True, False)
        )
        recall, specificity = _share(hits, hits + misses), _share(rests, rests + alarms)
        both = recall is not None and specificity is not None
        return {
            "positives": hits + misses,
            "negatives": alarms + rests,
            "accuracy": _share(hits + rests, self._counts.total()),
            "balanced_accuracy": _share(hits / (hits + misses) + rests / (rests + alarms), 2)
            if both
            else None,
            "precision": _share(hits, hits + alarms),
            "recall": recall,
            "specificity": specificity,
        }


class OnsetDelays:
    """Time from the start of each labelled slip to the first alarm within it."""

    def __init__(self) -> None:
        self.delays_s: list[float] = []
        self.events = 0
        self._inside = False
        self._waiting_since_s: float | None = None

    def add(self, label: bool, answer: bool, time_s: float) -> None:
        """Take the next labelled frame."""
        if label and not self._inside:
            self.events, self._waiting_since_s = self.events + 1, time_s
        self._inside = label
        if label and answer and self._waiting_since_s is not None:
            self.delays_s.append(time_s - self._waiting_since_s)
            self._waiting_since_s = None

    def figures(self) -> dict[str, Any]:
        """Counts of events, and the delays of those that were caught."""
        return {
            "events": self.events,
            "missed": self.events - len(self.delays_s),
            "median_delay_s": round(median(self.delays_s), 4) if self.delays_s else None,
            "max_delay_s": round(max(self.delays_s), 4) if self.delays_s else None,
        }


def probability_scores(logits: Array, labels: Array) -> dict[str, Any]:
    """Scores at a probability of one half, and the expected calibration error. NaN is left out."""
    logits, labels = logits[~np.isnan(logits)], labels[~np.isnan(logits)]
    confusion = Confusion()
    for logit, label in zip(logits, labels, strict=True):
        confusion.add(label, logit > 0)
    probability = 0.5 + 0.5 * np.tanh(logits / 2)
    gaps = np.bincount(np.minimum(probability * 10, 9).astype(int), probability - labels)
    return confusion.figures() | {
        "calibration_error": _share(float(np.abs(gaps).sum()), len(labels))
    }
