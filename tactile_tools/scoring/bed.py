"""`tactile score bed`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from manipulation_policies.bed.choice import Bed, Look, Pull, next_pull
from manipulation_policies.bed.policy import BedMaker, BedSettings
from tactile_core.geometry import Pose
from tactile_perception.cloth.finder import ClothCornerFinder
from tactile_sim.cloth.cell import BED_PARAMETER_M, BedCell
from tactile_tools.workers import Recipe, mapped

SIMULATED = {"bed_m": BED_PARAMETER_M, "speed_m_s": 0.35, "pinch_s": 0.25}
_PERIOD_S = 0.05
_MADE = 0.9  # coverage that counts as a success


def _highest_point(look: Look, bed: Bed, pulls: Sequence[Pull]) -> Pull | None:
    """The paper's baseline: the same sides and the same stop, but pick the highest point."""
    if (pull := next_pull(replace(look, corners_m=look.corners_m[:0]), bed, pulls)) is None:
        return None
    own = (bed.local_m(look.surface_m)[:, 1] > bed.size_m[1] / 2) == pull.side
    return replace(pull, pick_m=look.surface_m[(look.surface_m[:, 2] + own).argmax()])


def _episode(
    policy: str, settings: BedSettings, recipe: Recipe[ClothCornerFinder], seed: int
) -> tuple[float, float, int]:
    cell, now_s = BedCell(seed), 0.0
    before = cell.world.coverage()
    maker = BedMaker(settings, _highest_point if policy == "highest-point" else next_pull)
    maker.sense_tool(Pose(cell.tool_m), now_s)
    maker.start(now_s)
    while (twist := maker.step(now_s)) is not None:
        if maker.wants_look(now_s):
            depth_m, view = cell.depth_m(), cell.view
            look = Look.of(
                recipe().find(depth_m, view.lens), depth_m, view.lens, view.pose, settings
            )
            maker.sense_look(
                replace(look, corners_m=cell.world.sheet.corners_m) if policy == "oracle" else look
            )
        if maker.grip:
            cell.command_gripper(maker.grip.opening_m, 0)
        cell.step(twist[:3], _PERIOD_S)
        maker.sense_tool(Pose(cell.tool_m), now_s := now_s + _PERIOD_S)
    return before, cell.world.coverage(), len(maker.pulls)


def score_beds(seeds: Sequence[int], policy: str, settings: Mapping[str, Any]) -> dict[str, Any]:
    """The finder's corners, the `highest-point`, or an `oracle` that is told the true corners."""
    work = partial(
        _episode,
        policy,
        BedSettings.among(SIMULATED | dict(settings)),
        Recipe(ClothCornerFinder, BedSettings.others(settings)),
    )
    before, after, pulls = np.array(list(mapped(work, seeds, "making beds"))).T
    return {
        "success_rate": round(float((after >= _MADE).mean()), 4),
        "episodes": len(seeds),
        "coverage": round(float(after.mean()), 4),
        "coverage_before": round(float(before.mean()), 4),
        "mean_pulls": round(float(pulls.mean()), 2),
    }
