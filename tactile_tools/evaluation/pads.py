"""Contact, edges and tilt from a bag's pad arrays, or from a CSV log."""

import csv
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from threading import Event
from typing import Any

import numpy as np

from tactile_core.messages import header, xyz
from tactile_core.pads import PadProfile
from tactile_core.parameters import parameter
from tactile_core.stamps import seconds
from tactile_core.transforms import TransformTree
from tactile_drivers.pads.node import FEET, PadKind, reading_messages
from tactile_drivers.pads.serial_link import PadReading
from tactile_drivers.pads.table import read_pad_log
from tactile_drivers.recordings.bags import Bag, Losses
from tactile_drivers.recordings.poses import topics_named
from tactile_drivers.recordings.writer import BagWriter
from tactile_perception.pads.stream import PadParameters, PadStream, pressure_map
from tactile_tools.evaluation.part import Part
from tactile_tools.foot_data import TAXELS
from tactile_tools.report.page import Section, Timeline

_PICTURE_EVERY = 100
_LINES = ("left foot's share of the load", "roll (rad)", "pitch (rad)")


@dataclass(frozen=True)
class PadOptions(PadParameters, PadKind):
    zero_at_start: bool = parameter(False, "The recording's first 100 readings are unloaded.")


class PadPart(Part):
    def __init__(self, source: Bag | Path, values: Mapping[str, Any], losses: Losses) -> None:
        self._losses, self._profile = losses, PadProfile.load(PadKind.among(values).pad_profile)
        if isinstance(source, Bag):
            arrays = self.arrays_in(source)
            imus = topics_named(source, "imu", "sensor_msgs/msg/Imu")[:1]
            self._messages = source.messages(
                [*(f"/{a}/taxels".replace("/./", "/") for a in arrays), *imus],
                TransformTree(),
                losses,
            )
        else:
            log = read_pad_log(source, self._profile.channels)
            count = log.values.shape[1]
            arrays = list(FEET) if count == 2 else [f"array{n + 1}" for n in range(count)]
            self._messages = self._rows(log, arrays)
        self._options = PadOptions.from_mapping({"arrays": arrays, **values})
        self._stream = PadStream(self._options)
        self._section = Section(
            "Feet", {"readings": 0, "touching": 0}, [Timeline(label) for label in _LINES]
        )
        self._squares, self._compared, self._problems = 0.0, 0, dict[str, None]()

    @staticmethod
    def arrays_in(bag: Bag) -> list[str]:
        """The namespaces that have `taxels`; `left` sorts before `right`."""
        return sorted(
            topic.rpartition("/")[0].strip("/") or "."
            for topic in topics_named(bag, "taxels", TAXELS)
        )

    def _rows(self, log: Any, arrays: list[str]) -> Iterator[tuple[str, Any]]:
        for row, time_s in enumerate(log.times_s - min(log.times_s.min(), 0)):
            reading = PadReading(
                0, log.values[row], None if log.acceleration is None else log.acceleration[row]
            )
            yield from reading_messages(self._profile, arrays, reading, header(time_s, "")).items()

    def run(self, out: Path, bag: BagWriter, stop: Event) -> None:
        feet, first_s = None, math.nan
        with (out / "feet.csv").open("w", newline="", encoding="utf-8") as file:
            table = csv.writer(file)
            table.writerow(
                ["stamp_s", "left_share", "roll_rad", "pitch_rad", "x_m_s2", "y_m_s2", "z_m_s2"]
            )
            for topic, message in self._messages:
                stamp_s = seconds(message.header.stamp)
                first_s = stamp_s if math.isnan(first_s) else first_s
                if topic.endswith("imu"):
                    self._compare(feet, message)
                    continue
                with self._losses.counting(f"A reading on {topic} was skipped"):
                    for name, result in self._add(
                        topic.rpartition("/")[0].strip("/") or ".", message, stamp_s - first_s
                    ):
                        bag.write(f"/{name}", round(stamp_s * 1e9), result)
                        if name == "feet":
                            feet = result
                            values = (result.left_share, result.roll_rad, result.pitch_rad)
                            table.writerow(
                                [
                                    f"{stamp_s:.6f}",
                                    *(
                                        f"{v:.5g}" * math.isfinite(v)
                                        for v in (*values, *xyz(result.acceleration))
                                    ),
                                ]
                            )
                            for line, value in zip(self._section.timelines, values, strict=True):
                                if math.isfinite(value):
                                    line.add(stamp_s - first_s, value)
                if stop.is_set():
                    return

    def _add(self, array: str, message: Any, time_s: float) -> list[tuple[str, Any]]:
        stream, figures = self._stream, self._section.figures
        if array not in self._options.arrays:
            return []
        new, results = array not in stream.analysers, stream.add(array, message)
        if new and self._options.zero_at_start:
            stream.analysers[array].zero()
        result = stream.results[array]
        if (
            figures["readings"] % _PICTURE_EVERY < len(self._options.arrays)
            and result.touch.touching
            and len(self._section.pictures) < 12
        ):
            self._section.add_picture(
                f"{array}, {time_s:.1f} s, edge {result.edge}",
                pressure_map(stream.analysers[array].profile, result),
            )
        figures["readings"] += 1
        figures["touching"] += result.touch.touching
        self._problems |= dict.fromkeys(stream.problems())
        return results

    def _compare(self, feet: Any, imu: Any) -> None:
        if (
            feet
            and abs(seconds(feet.header.stamp) - seconds(imu.header.stamp))
            < self._options.max_skew_s
        ):
            square = np.square(xyz(feet.acceleration) - xyz(imu.linear_acceleration)).mean()
            if math.isfinite(square):
                self._squares, self._compared = self._squares + float(square), self._compared + 1

    def finish(self) -> tuple[dict[str, Any], list[Section]]:
        section = self._section
        section.timelines = [line for line in section.timelines if line.end_s]
        if self._compared:
            section.figures["squared_error_against_imu"] = round(self._squares / self._compared, 3)
        for problem in self._problems:
            self._losses.add(problem)
        return {"feet": section.figures}, [section]
