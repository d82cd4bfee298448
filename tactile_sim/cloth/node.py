"""A bed to make, behind the topics of a robot and its camera."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sensor_msgs.msg import JointState

from tactile_core.arrays import Array
from tactile_core.geometry import Pose
from tactile_core.messages import header
from tactile_core.parameters import Parameters, parameter
from tactile_drivers.rgbd import RgbdPublishers
from tactile_sim.cloth.cell import BedCell
from tactile_sim.gripper_server import JOINT, GripperServer
from tactile_sim.robot_node import CAMERA, TICK_S, TOOL, SimulatedRobotNode

_DOWN = np.array([1.0, 0, 0, 0])


@dataclass(frozen=True)
class BedWorldParameters(Parameters):
    seed: int = parameter(
        6, "Draws the blanket, its mess, the camera and the noise.", limits=(0, 2**31)
    )
    camera_fps: float = parameter(1.0, "Rate of the camera.", unit="Hz", limits=(0.5, 30))


class BedWorldNode(SimulatedRobotNode[BedWorldParameters]):
    """Obeys `twist_cmd` without turning, and serves the gripper's action."""

    parameters_type = BedWorldParameters

    def __init__(self, name: str = "bed_world", **options: Any) -> None:
        super().__init__(name, **options)
        self.cell = BedCell(self.params.seed)
        self.cell.photograph()  # the renderer loads now, and not in mid-motion
        self._camera = RgbdPublishers(self)
        self._gripper = GripperServer(self, self.cell.command_gripper)
        self._joints = self.publisher(JointState, "joint_states")
        self.follow_twists()

    def advance(self, twist: Array) -> None:
        self.cell.step(twist[:3], TICK_S)

    def publish(self, now_s: float) -> None:
        cell = self.cell
        self._gripper.update(cell.gap_m, self.time_s)
        self._joints.publish(
            JointState(header=header(now_s, ""), name=[JOINT], position=[cell.gap_m / 2])
        )
        self.publish_frames(now_s, {TOOL: Pose(cell.tool_m, _DOWN), CAMERA: cell.view.pose})
        if self.due(self.params.camera_fps) and self._camera.heard:
            self._camera.publish(
                cell.photograph(), cell.depth_m(), cell.view.lens, header(now_s, CAMERA)
            )

    def close(self) -> None:
        self._gripper.close()
