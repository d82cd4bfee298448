"""`ToolCloudLabeller` as a node."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

from sensor_msgs.msg import PointCloud2
from visualization_msgs.msg import Marker

from tactile_core.errors import TactileError
from tactile_core.messages import copied_header, labelled_cloud_message, message_pose, xyz
from tactile_core.rgbd import Analysis, RgbdFrame, RgbdNode, RgbdTopics
from tactile_core.stamps import seconds
from tactile_core.transforms import ArmFrames, TransformTree
from tactile_perception.tool_cloud.labeller import LabellerSettings, ToolCloudLabeller


@dataclass(frozen=True)
class ToolCloudParameters(RgbdTopics, ArmFrames, LabellerSettings):
    pass


class ToolCloudAnalysis(Analysis[ToolCloudParameters]):
    parameters_type = ToolCloudParameters
    topics: ClassVar = {"labelled_points": PointCloud2}
    uses_tf = True

    def __init__(self, params: ToolCloudParameters, tree: TransformTree) -> None:
        super().__init__(params, tree)
        self.labeller = ToolCloudLabeller(**params.values_of(LabellerSettings))
        self.coloured = params.target == "colour"

    def messages(self, frame: RgbdFrame, wanted: Collection[str]) -> Mapping[str, Any]:
        base = self.params.base_frame
        tool = self.tree.lookup(base, self.params.tool_frame, seconds(frame.header.stamp))
        points_m, labels = self.labeller.label(
            frame.depth_m, frame.camera, frame.rgb, frame.pose_in(base, self.tree), tool
        )
        stamp = copied_header(frame.header, base)
        return {"labelled_points": labelled_cloud_message(points_m, labels, stamp)}


class ToolCloudNode(RgbdNode[ToolCloudParameters]):
    """Publishes `labelled_points` in the base frame: 1 on the tool, and 2 on the target."""

    parameters_type = ToolCloudParameters
    analysis_type = ToolCloudAnalysis
    analysis: ToolCloudAnalysis

    def __init__(self, name: str = "tool_cloud", **options: Any) -> None:
        super().__init__(name, **options)
        if not self.params.tool_mesh:
            self.subscribe(Marker, "tool_mesh", self._on_mesh, required=False, latched=True)

    def _on_mesh(self, mesh: Marker) -> None:
        if (
            mesh.type != Marker.TRIANGLE_LIST
            or len(mesh.points) % 3
            or mesh.header.frame_id != self.params.tool_frame
        ):
            raise TactileError(f"The marker must be a TRIANGLE_LIST in {self.params.tool_frame}.")
        corners_m = xyz(*mesh.points).reshape(-1, 3, 3) * xyz(mesh.scale)
        self.analysis.labeller.set_tool(message_pose(mesh.pose).apply(corners_m))
