"""A pouring or scooping world behind the topics of a robot and its camera."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from visualization_msgs.msg import Marker

from tactile_core.arrays import Array
from tactile_core.markers import marker
from tactile_core.messages import header
from tactile_core.parameters import Parameters, parameter
from tactile_drivers.rgbd import RgbdPublishers
from tactile_sim.robot_node import CAMERA, TICK_S, TOOL, SimulatedRobotNode
from tactile_sim.tool_use.env import TASKS, make_world
from tactile_sim.tool_use.world import LENS, PERIOD_S
from tactile_sim.workcell.camera import with_depth_noise


@dataclass(frozen=True)
class ToolWorldParameters(Parameters):
    task: str = parameter("pour-6d", "The world, and the freedoms of its tool.", choices=TASKS)
    seed: int = parameter(0, "Draws the start and the noise.", limits=(0, 2**31))
    demonstrate: bool = parameter(
        False, "After a second, the scripted demonstrator moves the tool."
    )


class ToolWorldNode(SimulatedRobotNode[ToolWorldParameters]):
    """Obeys `twist_cmd`. Publishes RGB-D, the tool on TF, and its shape as `tool_mesh`."""

    parameters_type = ToolWorldParameters

    def __init__(self, name: str = "tool_world", **options: Any) -> None:
        super().__init__(name, **options)
        self.world = make_world(self.params.task, self.params.seed)
        self.world.see()  # the renderer loads now, and not in mid-motion
        self._rng, self._camera = np.random.default_rng(self.params.seed), RgbdPublishers(self)
        mesh = marker(header(0, TOOL), Marker.TRIANGLE_LIST, self.world.tool_m, (205, 205, 210), 1)
        mesh.frame_locked = True
        self.publisher(Marker, "tool_mesh", latched=True).publish(mesh)
        self.follow_twists()

    def advance(self, twist: Array) -> None:
        shown = self.params.demonstrate and self.time_s > 1
        self.world.step(self.world.demonstrated() if shown else twist, TICK_S)

    def publish(self, now_s: float) -> None:
        self.publish_frames(now_s, {TOOL: self.world.tool, CAMERA: self.world.camera})
        if self.due(1 / PERIOD_S) and self._camera.heard:
            rgb, depth_m = self.world.photograph()
            self._camera.publish(
                rgb, with_depth_noise(depth_m, self._rng), LENS, header(now_s, CAMERA)
            )
