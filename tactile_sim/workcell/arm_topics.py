"""The simulated arm's description, joints and frames."""

from collections.abc import Sequence
from typing import Any

import mujoco
import numpy as np
from sensor_msgs.msg import JointState
from std_msgs.msg import String
from tf2_msgs.msg import TFMessage

from tactile_core.geometry import quaternion_from_rotvec
from tactile_core.messages import header, transform_message
from tactile_sim.robot_node import BASE, SimulatedRobotNode
from tactile_sim.workcell import robot


class ArmPublishers:
    """`robot_description`, `joint_states` and TF, with these sites of the model as fixed frames."""

    def __init__(
        self,
        node: SimulatedRobotNode[Any],
        model: mujoco.MjModel,
        data: mujoco.MjData,
        sites: Sequence[str],
    ) -> None:
        self._data, self._tf = data, node.tf
        self._joints = node.publisher(JointState, "joint_states")
        node.publisher(String, "robot_description", latched=True).publish(String(data=robot.urdf()))
        node.publisher(TFMessage, "/tf_static", latched=True).publish(_fixed_frames(model, sites))

    def publish(self, now_s: float) -> None:
        """The joints as they are now."""
        data, links = self._data, [link for link in robot.LINKS if link.joint]
        positions, speeds, efforts = (
            values[: len(links)].tolist() for values in (data.qpos, data.qvel, data.qfrc_applied)
        )
        names = [link.joint for link in links]
        self._joints.publish(
            JointState(
                header=header(now_s, ""),
                name=names,
                position=positions,
                velocity=speeds,
                effort=efforts,
            )
        )
        frames = []
        for link, position in zip(links, positions, strict=True):
            motion = np.multiply(link.axis, position)
            at_m, turn = (
                (link.at_m + motion, (0, 0, 0, 1))
                if link.slides
                else (link.at_m, quaternion_from_rotvec(motion))
            )
            frames.append(transform_message(header(now_s, link.parent), link.name, at_m, turn))
        self._tf.publish(TFMessage(transforms=frames))


def _fixed_frames(model: mujoco.MjModel, sites: Sequence[str]) -> TFMessage:
    frames: list[Any] = [
        (link.parent, link.name, link.at_m, (0, 0, 0, 1))
        for link in robot.LINKS[1:]
        if not link.joint
    ]
    for name in sites:
        site = model.site(name)
        parent = model.body(site.bodyid[0]).name if site.bodyid[0] else BASE
        frames.append((parent, name, site.pos, site.quat[[1, 2, 3, 0]]))
    return TFMessage(
        transforms=[transform_message(header(0, parent), *rest) for parent, *rest in frames]
    )
