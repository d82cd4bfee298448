"""The workcell with a peg in its hand, behind the topics of real hardware."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from geometry_msgs.msg import WrenchStamped

from tactile_core.arrays import Array
from tactile_core.insertion import PERIOD_S
from tactile_core.messages import header, wrench_message
from tactile_core.parameters import parameter
from tactile_drivers.rgbd import RgbdPublishers
from tactile_sim.peg.camera import LENS
from tactile_sim.peg.world import STEP_S, PegTask, PegWorld
from tactile_sim.robot_node import CAMERA, TICK_S, TOOL, SimulatedRobotNode
from tactile_sim.workcell.arm_topics import ArmPublishers


@dataclass(frozen=True)
class PegCellParameters(PegTask):
    seed: int = parameter(0, "Draws the scene and the noise.", limits=(0, 2**31))


class PegCellNode(SimulatedRobotNode[PegCellParameters]):
    """The workcell's arm over a box with a hole. Obeys `twist_cmd`; its camera is on the wrist."""

    parameters_type = PegCellParameters

    def __init__(self, name: str = "workcell", **options: Any) -> None:
        super().__init__(name, **options)
        self.world = PegWorld(self.params, np.random.default_rng(self.params.seed))
        self.world.capture()  # the renderer loads now, and not in mid-motion
        self._arm = ArmPublishers(self, self.world.model, self.world.data, (TOOL, CAMERA))
        self._wrenches = self.publisher(WrenchStamped, "wrench_raw")
        self._camera = RgbdPublishers(self)
        self.follow_twists()

    def advance(self, twist: Array) -> None:
        self.world.controller.command_twist(twist)
        self.world.step(TICK_S)

    def publish(self, now_s: float) -> None:
        for back in reversed(range(round(TICK_S / STEP_S))):
            stamp = header(now_s - back * STEP_S, "ft_sensor")
            self._wrenches.publish(wrench_message(self.world.raw_wrenches[-1 - back], stamp))
        self._arm.publish(now_s)
        if self.due(1 / PERIOD_S) and self._camera.heard:
            self._camera.publish(*self.world.capture(), LENS, header(now_s, CAMERA))
