"""What is kept of one sensor's results: a CSV row per frame, timelines, events and scores."""

from typing import Any

from tactile_core.tables import as_text_cell
from tactile_drivers.recordings.footage import Shot
from tactile_perception.touch.overlay import draw_overlay
from tactile_perception.touch.results import TactileResult
from tactile_tools.evaluation.labels import OUTPUTS, Confusion, Labels, OnsetDelays
from tactile_tools.report.page import Latencies, Section, Timeline

COLUMNS = (
    *("topic", "frame", "file", "stamp_s", "time_s", "touch", "touch_probability", "slip"),
    *("slip_probability", "incipient", "rotational", "direction_rad", "speed_m_s"),
    *("angular_velocity_rad_s", "contacts", "center_x_px", "center_y_px", "semi_major_px"),
    *("semi_minor_px", "angle_rad", "area_m2", "depth_m"),
    *("force_x_n", "force_y_n", "force_z_n", "latency_s"),
)


class StreamLog:
    """Follows the results of one image topic."""

    def __init__(self, title: str, labels: Labels | None = None) -> None:
        self._labels = labels
        self.frames = 0
        self.time_s = 0.0  # since the first frame; it never runs backwards
        self._stamp_s: float | None = None
        self._answers = dict.fromkeys(OUTPUTS, False)
        self._events = dict.fromkeys(OUTPUTS, 0)
        self._latencies, self._delays = Latencies(), OnsetDelays()
        self._scores = {output: Confusion() for output in OUTPUTS}
        self.section = Section(
            title,
            timelines=[
                Timeline("touch probability", 1, "#15803d"),
                Timeline("contact area (mm²)"),
                Timeline("slip probability", 1, "#dc2626"),
                Timeline("slip speed (mm/s)", 1, "#dc2626"),
                Timeline("processing time (ms)", colour="#6b7280"),
            ],
        )

    def add(self, shot: Shot, result: TactileResult, latency_s: float) -> list[Any]:
        """Take the next frame's result, and return its row under `COLUMNS`."""
        self.frames += 1
        self.time_s += 0 if self._stamp_s is None else max(shot.stamp_s - self._stamp_s, 0)
        self._stamp_s = shot.stamp_s
        self._latencies.add(latency_s)
        touch, slip = result.touch, result.slip
        area_mm2 = sum(contact.area_m2 for contact in result.contacts) * 1e6
        signals = (
            touch.probability,
            area_mm2,
            slip.probability,
            slip.speed_m_s * 1e3,
            latency_s * 1e3,
        )
        for timeline, value in zip(self.section.timelines, signals, strict=True):
            timeline.add(self.time_s, value)
        answers = {"touch": touch.touching, "slip": slip.slipping}
        self._note_events(shot, result, answers)
        for output, answer in answers.items():
            label = self._labels.of(output, shot, self.time_s) if self._labels else None
            if label is not None:
                self._scores[output].add(label, answer)
                if output == "slip":
                    self._delays.add(label, answer, self.time_s)
        numbers = [touch.touching, touch.probability, *vars(slip).values(), len(result.contacts)]
        for c in result.contacts[:1]:
            numbers += [*c.center_px, c.semi_major_px, c.semi_minor_px, c.angle_rad, c.area_m2]
        cells = [f"{number:.6g}" for number in numbers] + [""] * (0 if result.contacts else 6)
        depth_m = [float(result.shape.depth_m.max())] if result.shape else [None]
        force_n = result.force.force_n if result.force else [None] * 3
        cells += ["" if value is None else f"{value:.6g}" for value in (*depth_m, *force_n)]
        place = [as_text_cell(shot.stream), shot.index, as_text_cell(shot.file_name)]
        return [*place, f"{shot.stamp_s:.6f}", f"{self.time_s:.6f}", *cells, f"{latency_s:.6f}"]

    def _note_events(self, shot: Shot, result: TactileResult, answers: dict[str, bool]) -> None:
        changes = [output for output in OUTPUTS if answers[output] != self._answers[output]]
        for output in changes:
            self._events[output] += answers[output]
        if changes or self.frames == 1:
            what = ", ".join(f"{o} {'begins' if answers[o] else 'ends'}" for o in changes)
            caption = f"{self.time_s:.2f} s: {what or 'first frame'}"
            self.section.add_picture(caption, draw_overlay(shot.rgb, result))
        self._answers = answers

    def finish(self) -> dict[str, Any]:
        """Fill in the section's figures, and return them with the scores nested."""
        figures: dict[str, Any] = {
            "frames": self.frames,
            "duration_s": round(self.time_s, 3),
            "touch_events": self._events["touch"],
            "slip_events": self._events["slip"],
            "median_latency_ms": self._latencies.percentile_ms(50),
            "p99_latency_ms": self._latencies.percentile_ms(99),
        }
        self.section.figures = dict(figures)
        for output, confusion in self._scores.items():
            scores = confusion.figures() | (self._delays.figures() if output == "slip" else {})
            if scores["accuracy"] is not None:
                figures[output] = scores
                self.section.figures |= {
                    f"{output} {name}": value for name, value in scores.items()
                }
        return figures
