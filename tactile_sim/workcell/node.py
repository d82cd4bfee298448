"""The workcell behind the topics of real hardware."""

from dataclasses import dataclass
from typing import Any

from geometry_msgs.msg import PoseStamped, WrenchStamped

from tactile_core.arrays import Array
from tactile_core.messages import (
    header,
    message_pose,
    wrench_message,
)
from tactile_core.parameters import Parameters, parameter
from tactile_core.profiles import PROFILE_HELP
from tactile_drivers.image_topics import ImageTopics
from tactile_drivers.rgbd import RgbdPublishers
from tactile_sim.gripper_server import GripperServer
from tactile_sim.robot_node import CAMERA, TICK_S, SimulatedRobotNode, usable
from tactile_sim.workcell.arm_topics import ArmPublishers
from tactile_sim.workcell.world import SIDES, Workcell


@dataclass(frozen=True)
class WorkcellParameters(Parameters):
    seed: int = parameter(0, "Draws the scene and the noise.", limits=(0, 2**31))
    profile: str = parameter("gelsight_mini", PROFILE_HELP)
    gel_fps: float = parameter(
        25.0, "Rate of each gel; 0 turns them off.", unit="Hz", limits=(0, 100)
    )
    camera_fps: float = parameter(
        10.0, "Rate of the camera; 0 turns it off.", unit="Hz", limits=(0, 100)
    )
    camera_px: tuple[float, ...] = parameter(
        (320.0, 240.0), "Its width and height.", unit="px", length=2, limits=(16, 1280)
    )
    heap: int = parameter(
        0, "This many objects in a bin, under a VGA camera, in place of the block.", limits=(0, 20)
    )
    follows: str = parameter(
        "twist",
        "`twist` obeys `twist_cmd` as Servo does; `pose` obeys `target_pose`.",
        choices=("twist", "pose"),
    )


class WorkcellNode(SimulatedRobotNode[WorkcellParameters]):
    """A simulated arm with its sensors."""

    parameters_type = WorkcellParameters

    def __init__(self, name: str = "workcell", **options: Any) -> None:
        super().__init__(name, **options)
        params = self.params
        self.world = Workcell(
            params.seed, params.profile, (round(params.camera_px[0]), round(params.camera_px[1]))
        )
        if params.heap:
            from tactile_sim.workcell.heap_cell import HeapCell  # it is slow to load

            self.world = cell = HeapCell(params.seed, params.profile, params.heap)
            cell.capture()
            self.offer("refill", cell.refill)
        self._wrenches = self.publisher(WrenchStamped, "wrench_raw")
        self._gels = {side: ImageTopics(self, f"{side}/image_raw") for side in SIDES}
        self._camera = RgbdPublishers(self)
        self._gripper = GripperServer(self, self.world.command_gripper)
        self._arm = ArmPublishers(
            self, self.world.model, self.world.data, ("tool0", "left_gel", "right_gel", CAMERA)
        )
        if params.follows == "twist":
            self.follow_twists()
        else:
            self.subscribe(PoseStamped, "target_pose", self._on_pose, required=False)

    def _on_pose(self, target: PoseStamped) -> None:
        pose = message_pose(target.pose)
        usable(target, pose.position_m)
        self.world.controller.command_pose(pose)

    def advance(self, twist: Array) -> None:
        if self.params.follows == "twist":
            self.world.controller.command_twist(twist)
        self.world.step(TICK_S)

    def publish(self, now_s: float) -> None:
        world, params = self.world, self.params
        self._gripper.update(world.gap_m, world.data.time)
        self._wrenches.publish(wrench_message(world.wrench(), header(now_s, "ft_sensor")))
        self._arm.publish(now_s)
        if self.due(params.gel_fps):
            for side, tip in world.fingertips.items():
                if self._gels[side].heard:
                    self._gels[side].publish(tip.frame(world.data), header(now_s, f"{side}_gel"))
        if self.due(params.camera_fps) and self._camera.heard:
            self._camera.publish(*world.capture(), header(now_s, CAMERA))

    def close(self) -> None:
        self._gripper.close()
