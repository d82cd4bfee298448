"""What a policy would have done at each moment of a bag, beside what the tool did."""

import csv
import math
from collections.abc import Iterator, Mapping
from itertools import pairwise
from pathlib import Path
from threading import Event
from typing import Any

import numpy as np
from tactile_manipulation.msg import EndEffectorCommand

from manipulation_policies.insertion.node import InsertionParameters, code_message
from manipulation_policies.insertion.policy import InsertionPolicy, InsertionSettings
from manipulation_policies.tool_flow.node import ToolFlowParameters
from manipulation_policies.tool_flow.policy import ToolFlowPolicy, ToolFlowSettings
from tactile_core.arrays import Array
from tactile_core.insertion import PERIOD_S
from tactile_core.messages import header, twist_message
from tactile_drivers.recordings.bags import Bag, Losses
from tactile_drivers.recordings.writer import BagWriter
from tactile_tools.demonstrations import bag_moments
from tactile_tools.evaluation.part import Part
from tactile_tools.insertions import BagSenses
from tactile_tools.report.page import Section, Timeline

_AXES = ("vx_m_s", "vy_m_s", "vz_m_s", "wx_rad_s", "wy_rad_s", "wz_rad_s")
_COLUMNS = (
    "stamp_s",
    *(f"{who}_{axis}" for who in ("policy", "recorded") for axis in _AXES),
    "policy",
)
_LINES = (
    "recorded speed (m/s)",
    "the policy's speed (m/s)",
    "their difference (m/s)",
    "difference in turning (rad/s)",
)


class _PolicyPart(Part):
    name: str

    def __init__(self, base_frame: str, losses: Losses) -> None:
        self._base_frame, self._losses = base_frame, losses
        self._section = Section(self.name, timelines=[Timeline(label) for label in _LINES])
        self._sums, self._steps = np.zeros(len(_LINES)), 0

    def twists(self, bag: BagWriter) -> Iterator[tuple[float, Array, Array]]:
        """Each stamp, the policy's twist, and the recorded one."""
        raise NotImplementedError

    def run(self, out: Path, bag: BagWriter, stop: Event) -> None:
        first_s = 0.0
        with (out / "actions.csv").open("a", newline="", encoding="utf-8") as file:
            table = csv.writer(file)
            if not file.tell():  # several policies share the table
                table.writerow(_COLUMNS)
            for stamp_s, ours, theirs in self.twists(bag):
                first_s, self._steps = first_s if self._steps else stamp_s, self._steps + 1
                speeds = (f"{value:.5g}" for value in (*ours, *theirs))
                table.writerow([f"{stamp_s:.6f}", *speeds, self.name])
                stamped = twist_message(ours, header(stamp_s, self._base_frame))
                # Not `end_effector_command`: playing this bag must not move a robot.
                bag.write(
                    f"/{self.name}/would_command",
                    round(stamp_s * 1e9),
                    EndEffectorCommand(
                        header=stamped.header, twist=stamped.twist, source=self.name
                    ),
                )
                sizes = [
                    math.hypot(*part)
                    for part in (theirs[:3], ours[:3], *np.split(ours - theirs, 2))
                ]
                self._sums += sizes
                for line, size in zip(self._section.timelines, sizes, strict=True):
                    line.add(stamp_s - first_s, size)
                if stop.is_set():
                    return

    def finish(self) -> tuple[dict[str, Any], list[Section]]:
        means = (self._sums / max(self._steps, 1)).round(4).tolist()
        self._section.figures = {
            "steps": self._steps,
            "recorded_speed_m_s": means[0],
            "mean_error_m_s": means[2],
            "mean_error_rad_s": means[3],
        }
        return {self.name: self._section.figures}, [self._section]


class ToolFlowPart(_PolicyPart):
    name = "tool_flow"

    def __init__(self, bag: Bag, values: Mapping[str, Any], losses: Losses) -> None:
        params = ToolFlowParameters.among(values)
        super().__init__(params.base_frame, losses)
        self._policy = ToolFlowPolicy(**params.values_of(ToolFlowSettings))
        self._moments = bag_moments(bag, params, losses)

    def twists(self, bag: BagWriter) -> Iterator[tuple[float, Array, Array]]:
        for moment in self._moments:
            with self._losses.counting("The policy would have stopped"):
                yield (
                    moment.stamp_s,
                    self._policy.act(moment.points_m, moment.labels, moment.tool).twist,
                    moment.twist,
                )


class InsertionPart(_PolicyPart):
    name = "insertion"

    def __init__(self, bag: Bag, values: Mapping[str, Any], losses: Losses) -> None:
        params = InsertionParameters.among({"search": 0, **values})
        super().__init__(params.base_frame, losses)
        self._policy = InsertionPolicy(**params.values_of(InsertionSettings))
        self._senses = BagSenses(bag, params, self._policy.encoder.senses, losses)

    def twists(self, bag: BagWriter) -> Iterator[tuple[float, Array, Array]]:
        for now, later in pairwise(self._senses):
            with self._losses.counting("The policy would have stopped"):
                step = self._policy.act(now.seen)
                moved = np.concatenate(now.tool.motion_to(later.tool))
                bag.write(
                    "/multimodal_code",
                    round(now.stamp_s * 1e9),
                    code_message(step, header(now.stamp_s, self._base_frame)),
                )
                yield (
                    now.stamp_s,
                    np.append(step.displacement_m / PERIOD_S, np.zeros(3)),
                    moved / max(later.stamp_s - now.stamp_s, 1e-3),
                )


POLICIES: dict[str, type[ToolFlowPart | InsertionPart]] = {
    "tool_flow_model": ToolFlowPart,
    "peg_model": InsertionPart,
}
