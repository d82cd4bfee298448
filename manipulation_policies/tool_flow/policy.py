"""One step of ToolFlowNet."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from manipulation_policies.tool_flow.inputs import TARGET_POINTS, TOOL_POINTS, features, spread
from manipulation_policies.tool_flow.rigid import rigid_fit
from tactile_core.arrays import Array
from tactile_core.clouds import TARGET_LABEL, TOOL_LABEL
from tactile_core.errors import TactileError
from tactile_core.geometry import Pose, quaternion_from_matrix, rotvec_between
from tactile_core.models import Model, RunsModels
from tactile_core.parameters import parameter

WEIGHTS_DIR = Path(__file__).parent / "weights"
PERIOD_S = 0.05  # a flow is the motion over this time
MIN_TARGET_POINTS = 5


@dataclass(frozen=True)
class ToolFlowSettings(RunsModels):
    """Which skill, and when to distrust it."""

    tool_flow_model: str = parameter(
        "",
        "A file from `tactile train tool-flow`, or a simulated task: pour-3d, pour-6d, "
        "scoop-4d, scoop-6d.",
    )
    min_tool_points: int = parameter(20, "With fewer it stops.", limits=(3, 100_000))
    max_deformation: float = parameter(
        0.35,
        "It stops if the flow is further from rigid than this share of a typical step.",
        limits=(0, 100),
    )


@dataclass(frozen=True)
class ToolFlow:
    """All in the base frame."""

    twist: Array  # of the tool's origin
    points_m: Array  # on the tool
    flow_m: Array  # how far the network moves each of them in `PERIOD_S`
    deformation: float


class ToolFlowPolicy:
    """Takes `ToolFlowSettings`' fields as keywords."""

    def __init__(self, tool_flow_model: str | Path, **settings: Any) -> None:
        self.settings = ToolFlowSettings.from_mapping(
            {"tool_flow_model": tool_flow_model, **settings}
        )
        if not (name := self.settings.tool_flow_model):
            raise TactileError("Name a task or a model file with tool_flow_model:=.")
        shipped = {path.stem: path for path in WEIGHTS_DIR.glob("*.onnx")}
        self._model = Model(shipped.get(name.lower(), name), "tool-flow", self.settings.providers)
        learnt = self._model.card.preprocessing
        self._unit_m, self._turn_unit_rad = learnt["unit_m"], learnt["turn_unit_rad"]
        self._limits = np.array(learnt["limits"])
        self.duration_s: float = learnt["duration_s"]  # of the longest demonstration

    def act(self, points_m: Array, labels: Array, tool: Pose) -> ToolFlow:
        """From Nx3 points and the tool's pose in the base frame. Raises if the arm should stop."""
        if np.shape(points_m) != (len(labels), 3):
            raise TactileError("Give Nx3 points and N labels.")
        tool_m, target_m = points_m[labels == TOOL_LABEL], points_m[labels == TARGET_LABEL]
        for name, found, least in (
            ("tool", tool_m, self.settings.min_tool_points),
            ("target", target_m, MIN_TARGET_POINTS),
        ):
            if len(found) < least:
                raise TactileError(
                    f"the cloud has too few {name} points ({len(found)}, under {least})"
                )
        tool_m, target_m = spread(tool_m, TOOL_POINTS), spread(target_m, TARGET_POINTS)
        output = self._model.run(features(tool_m, target_m, tool.position_m, tool.rotation)[None])[
            0
        ][0]
        if not np.isfinite(output).all():
            raise TactileError("the cloud or the tool's pose is not finite")
        arms_m = tool_m - tool.position_m
        if self._model.outputs == ["motion"]:
            flow_m = output[:3] * self._unit_m + np.cross(output[3:] * self._turn_unit_rad, arms_m)
        else:
            flow_m = output.astype(float) * self._unit_m
        rotation, travel_m = rigid_fit(arms_m, flow_m)
        misses_m = arms_m @ rotation.T + travel_m - arms_m - flow_m
        deformation = math.sqrt(np.square(misses_m).sum(1).mean()) / self._unit_m
        if deformation > self.settings.max_deformation:
            raise TactileError(
                f"the flow is far from rigid ({deformation:.2f}), so the scene is unlike those "
                "it learnt from"
            )
        turn_rad = rotvec_between(Pose().quaternion, quaternion_from_matrix(rotation))
        # No axis moves faster than it was ever shown to.
        twist = np.clip(np.append(travel_m, turn_rad) / PERIOD_S, -self._limits, self._limits)
        return ToolFlow(twist, tool_m, flow_m, deformation)
