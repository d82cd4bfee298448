"""The demo of bin picking."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from rclpy.action.client import ActionClient
from tactile_manipulation.action import Pick

from tactile_core.arrays import Array
from tactile_core.depth import Intrinsics
from tactile_core.drawing import write
from tactile_core.images import resized
from tactile_sim.raster import looking_at
from tactile_tools.demos.skills import film, report
from tactile_tools.demos.stage import staged

_VIEW = looking_at(np.array([0.52, 0.07, 0.1]), 0.8, 1.0, 2.9)
_LENS = Intrinsics.centred(440, (400, 300))


def pick_demo(out: Path, overrides: Mapping[str, Any]) -> dict[str, Any]:
    """An object is taken from a heap, by a goal sent to the action server."""
    with staged("pick", out / "bag", overrides) as stage:
        cell, picker = stage.nodes["workcell"].world, stage.nodes["pick"].policy
        gels: dict[str, Array] = {}
        for side in picker.fingers:
            stage.nodes[f"{side}/touch"].observers.append(
                lambda rgb, *_, side=side: gels.update({side: rgb})
            )

        def shoot() -> Array:
            scene = cell.photograph(_VIEW, _LENS)[0]
            write(scene, picker.phase, (6, 18))
            return np.hstack(
                [scene, np.vstack([resized(gels[side], (200, 150)) for side in sorted(gels)])]
            )

        stage.zero_and_enable()
        stage.wait(lambda: len(gels) == 2)
        lines = {
            "grip (N)": lambda: picker.grip.effort_n if picker.grip else 0,
            "finger gap (mm)": lambda: 1e3 * cell.gap_m,
            "tool height (mm)": lambda: 1e3 * cell.tool.position_m[2],
        }
        filmed = film(stage.nodes["workcell"], 0.3, shoot, lines)
        outcome = stage.pick(client := ActionClient(stage.caller, Pick, "pick"))
        client.destroy()
    figures = {"goals": outcome, "objects": ", ".join(cell.fates.values())}
    return report(
        out,
        "Picking by sight and touch",
        "The camera plans each grasp, and the two gels on the right judge and hold it.",
        figures,
        filmed,
        8,
    )
