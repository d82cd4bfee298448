"""`tactile score pick`: bin picking by sight and touch, beside the same planner without touch."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from manipulation_policies.gate.limits import GateLimits, limited_twist
from manipulation_policies.pick.policy import Picker, PickSettings
from tactile_core.parameters import Parameters, parameter
from tactile_perception.grasping.planner import GraspPlanner, GraspSettings
from tactile_perception.touch.processor import TactileProcessor
from tactile_sim.bodies import site_pose
from tactile_sim.workcell.heap_cell import HeapCell
from tactile_tools.rig import load_rig
from tactile_tools.workers import Recipe, mapped

_PERIOD_S, _GEL_EVERY = 0.02, 2
_HEAP, _GOALS_PER_OBJECT = 10, 1.5
_FEELING = ("closing", "judging", "lifting", "carrying", "placing")


@dataclass(frozen=True)
class _Baselines(Parameters):
    fixed_grips_n: tuple[float, ...] = parameter(
        (7.0, 8.0, 8.5), "The forces tried without touch.", unit="N", limits=(0.1, 40)
    )


class _Trial:
    """The rig `pick` in one loop, without ROS."""

    def __init__(
        self, settings: PickSettings, limits: GateLimits, planner: GraspPlanner, seed: int
    ) -> None:
        self.cell = HeapCell(seed, objects=_HEAP)
        self.picker = Picker(settings)
        self._planner = planner
        self._limits = limits
        self._gels = {
            side: TactileProcessor(
                "gelsight_mini", self.cell.fingertips[side].frame(self.cell.data)
            )
            for side in settings.fingers
        }
        self.cell.step(0.3)
        self._zero, self._steps = sum(self.cell.wrench() for _ in range(50)) / 50, 0

    def _sense(self) -> None:
        cell, picker, now_s = self.cell, self.picker, self.cell.data.time
        picker.sense_tool(tool := cell.tool, now_s)
        picker.sense_force(float(tool.rotation[2] @ (cell.wrench() - self._zero)[:3]), now_s)
        picker.sense_opening(cell.gap_m, now_s)
        for side, gel in self._gels.items() if self._steps % _GEL_EVERY == 0 else ():
            finger = picker.fingers[side]
            finger.touch_s = finger.slip_s = now_s
            if finger.touching or picker.phase in _FEELING:  # idle gels are not rendered, for speed
                felt = gel.process(cell.fingertips[side].frame(cell.data), now_s)
                finger.touching, finger.slipping = felt.touch.touching, felt.slip.slipping
                finger.off_centre_m = (
                    math.hypot(*felt.contacts[0].center_m) if felt.contacts else 0.0
                )
        if picker.wants_look(now_s):
            seen_from = site_pose(cell.data, "camera_optical_frame")
            picker.sense_grasps(
                self._planner.plan(*cell.capture()[1:], up=seen_from.rotation[2]).grasps, seen_from
            )

    def pick(self) -> str:
        """One goal, and how it ended."""
        cell, picker = self.cell, self.picker
        self._sense()
        picker.start(cell.data.time)
        twist = np.zeros(6)
        while (wanted := picker.step(cell.data.time)) is not None:
            twist = limited_twist(wanted, twist, cell.tool.position_m, _PERIOD_S, self._limits)
            cell.controller.command_twist(twist)
            if picker.grip:
                cell.command_gripper(picker.grip.opening_m, picker.grip.effort_n)
            cell.step(_PERIOD_S)
            self._steps += 1
            self._sense()
        return picker.state


def _heap(
    settings: PickSettings, limits: GateLimits, recipe: Recipe[GraspPlanner], seed: int
) -> Counter[str]:
    trial, counts = _Trial(settings, limits, recipe(), seed), Counter[str]()
    cell = trial.cell
    for _ in range(round(_GOALS_PER_OBJECT * _HEAP)):
        ending = trial.pick()
        counts["grasps"] += len(trial.picker.tried)
        if len(cell.fates) == len(cell.shapes) or "on offer" in ending:
            break
    counts.update(cell.fates.values())
    counts.update(objects=len(cell.shapes), left=len(cell.shapes) - len(cell.fates))
    return counts


def score_picking(seeds: Sequence[int], settings: Mapping[str, Any]) -> dict[str, Any]:
    """An episode is one object; ten make a heap. Every object not delivered whole is a failure."""
    nodes = {
        node.kind: node.parameters for node in load_rig("pick", _Baselines.others(settings)).nodes
    }
    ours, limits = PickSettings.among(nodes["pick"]), GateLimits.among(nodes["command_gate"])
    recipe = Recipe(GraspPlanner, GraspSettings.among(nodes["pick"]).values_of(GraspSettings))
    heaps = range(seeds[0], seeds[0] + math.ceil(len(seeds) / _HEAP))

    def cleared(chosen: PickSettings) -> dict[str, Any]:
        counts = sum(
            mapped(partial(_heap, chosen, limits, recipe), heaps, "picking"), Counter[str]()
        )
        return {
            "success_rate": round(counts["delivered"] / counts["objects"], 4),
            "failures": counts["objects"] - counts["delivered"],
            **counts,
        }

    with_touch = cleared(ours)
    blind = {
        f"{grip_n:g} N": cleared(replace(ours, fingers=(), first_grip_n=grip_n))
        for grip_n in _Baselines.among(settings).fixed_grips_n
    }
    return {"episodes": with_touch["objects"], **with_touch, "without_touch": blind}
