"""`GraspPlanner` as a node."""

import time
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from sensor_msgs.msg import Image
from tactile_manipulation.msg import Grasps
from tactile_manipulation.srv import PlanGrasps, ScoreGrasps
from visualization_msgs.msg import MarkerArray

from tactile_core.arrays import Array
from tactile_core.depth import Intrinsics
from tactile_core.errors import TactileError, unknown_name
from tactile_core.images import image_array
from tactile_core.messages import image_message
from tactile_core.parameters import parameter
from tactile_core.rgbd import Analysis, RgbdFrame, RgbdNode
from tactile_core.transforms import TransformTree
from tactile_perception.grasping.messages import (
    grasp_markers,
    grasps_message,
    heat_map,
    message_grasp,
)
from tactile_perception.grasping.planner import GraspPlanner, GraspSettings
from tactile_perception.grasping.results import GraspPlan
from tactile_perception.segmentation.node import ObjectAnalysis, ObjectParameters


@dataclass(frozen=True)
class GraspParameters(ObjectParameters, GraspSettings):
    object_name: str = parameter("", "Grasp only what the classifier gives this name.")
    level_frame: str = parameter(
        "", "A frame whose z is up. Without one, up is the table's normal."
    )
    max_age_s: float = parameter(
        1.0, "The services refuse to use an image heard longer ago.", unit="s", limits=(0.01, 3600)
    )


class GraspAnalysis(Analysis[GraspParameters]):
    parameters_type = GraspParameters
    topics: ClassVar = {"grasps": Grasps, "grasps/markers": MarkerArray, "grasps/heat_map": Image}

    def __init__(self, params: GraspParameters, tree: TransformTree) -> None:
        super().__init__(params, tree)
        self.planner = GraspPlanner(**params.values_of(GraspSettings))
        self._objects = ObjectAnalysis(params, tree) if params.classifier_model else None
        self.coloured, self.uses_tf = bool(self._objects), bool(params.level_frame)
        if params.object_name:
            self._knowing(params.object_name)

    def _knowing(self, name: str) -> ObjectAnalysis:
        if not (self._objects and self._objects.classifier):
            raise TactileError(f"Grasping '{name}' by name needs `classifier_model`.")
        if name.lower() not in map(str.lower, self._objects.classifier.names):
            raise unknown_name("object", name, self._objects.classifier.names)
        return self._objects

    def up(self, frame: RgbdFrame) -> Array | None:
        """In the optical frame, if TF is to say so."""
        return (
            frame.pose_in(self.params.level_frame, self.tree).rotation[2] if self.uses_tf else None
        )

    def plan(
        self, frame: RgbdFrame, mask: Array | None = None, name: str = "", up: Array | None = None
    ) -> GraspPlan:
        """Within the mask, and on an object of that name."""
        if name := name or self.params.object_name:
            found = self._knowing(name).objects(frame)
            labels = [seen.label for seen in found.objects if seen.name.lower() == name.lower()]
            if not labels:
                return GraspPlan(reason=f"No {name} is in view.")
            mask = np.isin(found.labels, labels) & (True if mask is None else mask)
        return self.planner.plan(
            frame.depth_m, frame.camera, mask, self.up(frame) if up is None else up
        )

    def messages(self, frame: RgbdFrame, wanted: Collection[str]) -> Mapping[str, Any]:
        plan = self.plan(frame)
        out = {"grasps": grasps_message(plan, frame.header)}
        if "grasps/markers" in wanted:
            out["grasps/markers"] = grasp_markers(plan, frame.header)
        if "grasps/heat_map" in wanted:
            out["grasps/heat_map"] = image_message(
                heat_map(frame.depth_m, frame.camera, plan), frame.header
            )
        return out


class GraspNode(RgbdNode[GraspParameters]):
    """Publishes `grasps`, its `markers` and `heat_map`, and serves `~/plan` and `~/score`."""

    parameters_type = GraspParameters
    analysis_type = GraspAnalysis
    analysis: GraspAnalysis
    sends_much = True

    def __init__(self, name: str = "grasp_planner", **options: Any) -> None:
        super().__init__(name, **options)
        self._newest: tuple[float, RgbdFrame] | None = None
        self.offer("plan", self._plan, PlanGrasps)
        self.offer("score", self._score, ScoreGrasps)

    def on_frame(self, frame: RgbdFrame) -> None:
        self._newest = time.monotonic(), frame
        super().on_frame(frame)

    def _frame(self, depth: Any, info: Any) -> RgbdFrame:
        if depth.height:
            camera = Intrinsics.from_message(info) if info.k[0] or info.p[0] else self.stream.camera
            if camera is None:
                raise TactileError("Give `camera_info` with the depth.")
            return RgbdFrame(depth, camera)
        if not self._newest or time.monotonic() - self._newest[0] > self.params.max_age_s:
            raise TactileError(
                f"No depth with its CameraInfo came on {self.params.depth_topic} in the last "
                f"{self.params.max_age_s:g} s. Start the camera, or give `depth`."
            )
        return self._newest[1]

    def _plan(self, depth: Any, info: Any, mask: Any, box: Any, name: str) -> dict[str, Any]:
        frame = self._frame(depth, info)
        allowed = np.full(frame.depth_m.shape, not box.width)
        allowed[
            box.y_offset : box.y_offset + box.height, box.x_offset : box.x_offset + box.width
        ] = True
        if mask.height:
            if (given := image_array(mask)).shape != allowed.shape:
                raise TactileError("The mask must have one channel, and the depth's size.")
            allowed &= given != 0
        plan = self.analysis.plan(frame, None if allowed.all() else allowed, name)
        return {
            "success": bool(plan.grasps),
            "message": plan.reason,
            "grasps": grasps_message(plan, frame.header),
        }

    def _score(self, depth: Any, info: Any, messages: list[Any]) -> dict[str, Any]:
        frame = self._frame(depth, info)
        given = [message_grasp(message, frame.camera) for message in messages]
        scored = self.analysis.planner.score(
            frame.depth_m, frame.camera, given, self.analysis.up(frame)
        )
        return {"grasps": grasps_message(GraspPlan(scored), frame.header)}
