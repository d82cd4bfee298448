"""Wrench conditioning and contact detection over a recording."""

import math
from collections.abc import Iterator, Mapping
from pathlib import Path
from threading import Event
from typing import Any

import numpy as np
from geometry_msgs.msg import WrenchStamped
from tactile_manipulation.msg import Touch
from tqdm import tqdm

from tactile_core.errors import TactileError
from tactile_core.messages import restamp, with_wrench
from tactile_core.transforms import TransformTree
from tactile_drivers.force_torque.table import read_wrenches
from tactile_drivers.recordings.bags import Bag, Losses
from tactile_drivers.recordings.wrenches import Reading, bag_wrenches, wrench_topics
from tactile_drivers.recordings.writer import BagWriter
from tactile_perception.wrench.conditioner import ZERO_WINDOW_S, WrenchConditioner, WrenchSettings
from tactile_perception.wrench.node import WrenchParameters
from tactile_tools.evaluation.part import Part
from tactile_tools.report.page import Section, Timeline

_ROW = "{:.6f}," + "{:.6g}," * 6 + "{:d}\r\n"


class WrenchPart(Part):
    """Without a payload, it zeroes on the recording's first 0.3 s."""

    def __init__(
        self, source: Bag | Path, topic: str, values: Mapping[str, Any], fps: float, losses: Losses
    ) -> None:
        self._source, self._topic, self._fps, self._losses = source, topic, fps, losses
        self._tree = TransformTree()
        self._conditioner = WrenchConditioner(
            self._tree, **WrenchParameters.from_mapping(values).values_of(WrenchSettings)
        )
        self._lines = [
            Timeline("force (N)"),
            Timeline("torque (N m)"),
            Timeline("contact", 1, "#15803d"),
        ]
        self._figures: dict[str, Any] = {"samples": 0, "contact_events": 0, "peak_force_n": 0.0}
        # Read through, so that a bad row is found before any output.
        if isinstance(source, Path) and not sum(1 for _ in self._readings()):
            raise TactileError(f"{source} has no rows under its header.")

    @staticmethod
    def topic_in(bag: Bag, values: Mapping[str, Any], losses: Losses) -> str:
        """The raw wrench to evaluate, or empty if the bag has none or several."""
        topics = wrench_topics(bag, values.get("wrench_topic", ""))
        raw = [name for name in topics if name.endswith("wrench_raw")] or topics
        if len(raw) > 1:
            losses.add(f"No wrench was read, as none was chosen of: {', '.join(raw)}.")
        return raw[0] if len(raw) == 1 else ""

    def _readings(self) -> Iterator[Reading]:
        if isinstance(self._source, Bag):
            return bag_wrenches(self._source, self._topic, self._tree, self._losses)
        return (
            Reading(at_s, np.array(wrench), "ft_sensor")
            for at_s, wrench in read_wrenches(self._source, self._fps)
        )

    def run(self, out: Path, bag: BagWriter, stop: Event) -> None:
        conditioner, figures, first_s, touching = self._conditioner, self._figures, math.nan, False
        felt = WrenchStamped()
        verdict = Touch(header=felt.header)
        with (out / "wrench.csv").open("w", newline="") as table:
            table.write("time_s,fx,fy,fz,tx,ty,tz,contact\r\n")
            for stamp_s, wrench, frame_id in tqdm(self._readings(), unit="wrench", disable=None):
                first_s = stamp_s if math.isnan(first_s) else first_s
                try:
                    if not conditioner.zeroed and stamp_s - first_s > ZERO_WINDOW_S:
                        self._zero()
                    result = conditioner.process(wrench, stamp_s, frame_id)
                except TactileError as error:
                    self._losses.add(f"A wrench was skipped: {error}")
                    continue
                contact, values = result.contact and conditioner.zeroed, result.wrench.tolist()
                restamp(felt.header, stamp_s)
                felt.header.frame_id, time_ns = frame_id, round(stamp_s * 1e9)
                verdict.touching, verdict.probability = contact, result.probability
                verdict.has_reference = conditioner.zeroed
                bag.write("/wrench", time_ns, with_wrench(felt, values))
                bag.write("/wrench_contact", time_ns, verdict)
                table.write(_ROW.format(stamp_s - first_s, *values, contact))
                sizes = (math.hypot(*values[:3]), math.hypot(*values[3:]), contact)
                for line, size in zip(self._lines, sizes, strict=True):
                    line.add(stamp_s - first_s, size)
                figures["samples"] += 1
                figures["contact_events"] += contact and not touching
                figures["peak_force_n"] = max(
                    figures["peak_force_n"], round(sizes[0], 2) * conditioner.zeroed
                )
                touching = contact
                if stop.is_set():
                    break

    def _zero(self) -> None:
        try:
            self._conditioner.zero()
        except TactileError:
            self._losses.add("The wrench does not start steady, so it is not zeroed.")
            self._conditioner.zeroed = True

    def finish(self) -> tuple[dict[str, Any], list[Section]]:
        return {"wrench": self._figures}, [
            Section(self._topic or "Wrench", self._figures, self._lines)
        ]
