"""`BedMaker` as a node."""

from dataclasses import dataclass
from typing import Any

from manipulation_policies.bed.choice import Look
from manipulation_policies.bed.policy import BedMaker, BedSettings
from manipulation_policies.gate.gate import Grip
from manipulation_policies.policy_node import PolicyNode
from tactile_core.errors import TactileError
from tactile_core.rgbd import RgbdFrame, follow_rgbd
from tactile_core.stamps import seconds
from tactile_core.transforms import ArmFrames
from tactile_perception.cloth.finder import ClothCornerFinder, ClothSettings
from tactile_perception.cloth.node import ClothParameters


@dataclass(frozen=True)
class BedParameters(ArmFrames, BedSettings, ClothParameters):
    pass


class BedNode(PolicyNode[BedParameters]):
    """Makes the bed once `~/start` is called; `~/state` then says `succeeded` or `gave up`."""

    parameters_type = BedParameters

    def __init__(self, name: str = "bed_maker", **options: Any) -> None:
        super().__init__(name, **options)
        self._finder = ClothCornerFinder(**self.params.values_of(ClothSettings))
        self.policy, self._tree = BedMaker(self.params), self.follow_tf()
        follow_rgbd(self, False, self._on_frame)
        self.steer(self.policy, self.params.base_frame)

    def sense(self) -> None:
        self.sense_tool(self._tree, self.policy.sense_tool, self.policy.fail)

    def _on_frame(self, frame: RgbdFrame) -> None:
        if self.policy.wants_look(seconds(frame.header.stamp)):
            found = self._finder.find(frame.depth_m, frame.camera)
            seen_from = frame.pose_in(self.params.base_frame, self._tree)
            if found.cloth.size == 1:
                raise TactileError(found.reason)
            self.policy.sense_look(
                Look.of(found, frame.depth_m, frame.camera, seen_from, self.params)
            )

    def grip(self) -> Grip | None:
        return self.policy.grip

    def status(self) -> dict[str, Any]:
        return super().status() | {
            "pulls": len(self.policy.pulls),
            "coverage": round(self.policy.coverage, 3),
        }
