"""`CloudBuilder` as a node."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

from sensor_msgs.msg import PointCloud2

from tactile_core.messages import cloud_message, copied_header
from tactile_core.parameters import parameter
from tactile_core.rgbd import Analysis, RgbdFrame, RgbdNode, RgbdTopics
from tactile_core.transforms import TransformTree
from tactile_perception.cloud.builder import CloudBuilder, CloudSettings


@dataclass(frozen=True)
class CloudParameters(RgbdTopics, CloudSettings):
    target_frame: str = parameter("", "Frame of the cloud; by default the camera's.")


class CloudAnalysis(Analysis[CloudParameters]):
    parameters_type = CloudParameters
    topics: ClassVar = {"points": PointCloud2}
    coloured = True

    def __init__(self, params: CloudParameters, tree: TransformTree) -> None:
        super().__init__(params, tree)
        self._builder = CloudBuilder(**params.values_of(CloudSettings))
        self.uses_tf = bool(params.target_frame)

    def messages(self, frame: RgbdFrame, wanted: Collection[str]) -> Mapping[str, Any]:
        target = self.params.target_frame
        pose = frame.pose_in(target, self.tree) if target else None
        built = self._builder.build(frame.depth_m, frame.camera, frame.rgb, pose)
        stamp = copied_header(frame.header, target)
        return {"points": cloud_message(built.packed, built.fields, stamp, built.packed.ndim == 2)}


class CloudNode(RgbdNode[CloudParameters]):
    """Publishes `points` from any camera's depth, colour and CameraInfo, while someone listens."""

    parameters_type = CloudParameters
    analysis_type = CloudAnalysis
    sends_much = True
    queue_depth = 10

    def __init__(self, name: str = "cloud", **options: Any) -> None:
        super().__init__(name, **options)
