"""The parts of a report, each of bounded size however long the recording, and their page."""

import math
from base64 import b64encode
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import jinja2
from PIL import Image

from tactile_core.arrays import Array
from tactile_core.images import encode_jpeg, resized

MAX_PICTURES = 1000
_MAX_BUCKETS = 900
_LATENCY_STEP = 1.02


class Timeline:
    """A signal over time. Neighbouring samples merge, keeping their extremes."""

    def __init__(self, label: str, ceiling: float = 0.0, colour: str = "#2563eb") -> None:
        self.label, self.colour = label, colour
        self._ceiling = ceiling
        self._buckets: list[list[float]] = []  # time, low, high
        self._per_bucket, self._filled = 1, 1

    def add(self, time_s: float, value: float) -> None:
        """Append a sample."""
        if self._filled < self._per_bucket:
            last = self._buckets[-1]
            last[1:] = min(last[1], value), max(last[2], value)
            self._filled += 1
            return
        if len(self._buckets) == _MAX_BUCKETS:
            pairs = zip(self._buckets[::2], self._buckets[1::2], strict=True)
            self._buckets = [[a[0], min(a[1], b[1]), max(a[2], b[2])] for a, b in pairs]
            self._per_bucket *= 2
        self._buckets.append([time_s, value, value])
        self._filled = 1

    @property
    def end_s(self) -> float:
        """Time of the last bucket."""
        return self._buckets[-1][0] if self._buckets else 0.0

    @property
    def span(self) -> tuple[float, float]:
        """The values at the bottom and the top of its chart."""
        values = [value for _, *extremes in self._buckets for value in extremes]
        values += [0.0, self._ceiling] if self._ceiling or not values else []
        low, high = min(values), max(values)
        return low, high if high > low else low + 1

    def points(self, end_s: float) -> str:
        """An SVG polyline in a box of 1000 by 100."""
        low, high = self.span
        return " ".join(
            f"{1000 * time_s / (end_s or 1):.1f},{100 * (high - value) / (high - low):.1f}"
            for time_s, *values in self._buckets
            for value in dict.fromkeys(values)
        )


class Latencies:
    """Percentiles, to within 2%, of any number of durations."""

    def __init__(self) -> None:
        self._counts: Counter[int] = Counter()

    def add(self, duration_s: float) -> None:
        """Count one duration."""
        self._counts[round(math.log(max(duration_s, 1e-7), _LATENCY_STEP))] += 1

    def percentile_ms(self, percent: float) -> float:
        """The duration that this many percent stay within."""
        left = self._counts.total() * percent / 100
        for step in sorted(self._counts):
            left -= self._counts[step]
            if left <= 0:
                return round(1000 * _LATENCY_STEP**step, 3)
        return 0.0


@dataclass
class Section:
    """One heading's figures, timelines and pictures."""

    title: str
    figures: dict[str, Any] = field(default_factory=dict)
    timelines: list[Timeline] = field(default_factory=list)
    pictures: list[tuple[str, str]] = field(default_factory=list)
    pictures_left_out: int = 0
    picture_px: int = 240

    def add_picture(self, caption: str, rgb: Array) -> None:
        """Keep a small JPEG of it, up to `MAX_PICTURES`."""
        if len(self.pictures) >= MAX_PICTURES:
            self.pictures_left_out += 1
            return
        scale = self.picture_px / max(rgb.shape[:2])
        size_px = (max(round(rgb.shape[1] * scale), 1), max(round(rgb.shape[0] * scale), 1))
        self.pictures.append((caption, _inline("jpeg", encode_jpeg(resized(rgb, size_px), 80))))

    def add_animation(self, caption: str, frames: Sequence[Array], fps: float, file: Path) -> None:
        """Write the frames to a GIF file, and show that."""
        first, *rest = (Image.fromarray(rgb) for rgb in frames)
        first.save(file, save_all=True, append_images=rest, duration=1000 / fps, loop=0)
        self.pictures.append((caption, _inline("gif", file.read_bytes())))


def _inline(kind: str, content: bytes) -> str:
    return f"data:image/{kind};base64,{b64encode(content).decode()}"


def write_report(
    path: Path, title: str, lead: str, sections: Iterable[Section], warnings: Iterable[str] = ()
) -> None:
    """Write one HTML file that loads nothing else."""
    template = jinja2.Template(Path(__file__).with_name("page.html").read_text(), autoescape=True)
    page = template.render(title=title, lead=lead, sections=sections, warnings=warnings)
    path.write_text(page, encoding="utf-8", errors="replace")
