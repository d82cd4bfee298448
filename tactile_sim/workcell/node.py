"""The workcell behind the topics of real hardware."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from geometry_msgs.msg import PoseStamped, TwistStamped, WrenchStamped
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import Image, JointState
from std_msgs.msg import String
from tf2_msgs.msg import TFMessage

from tactile_core.errors import TactileError
from tactile_core.geometry import Pose, quaternion_from_rotvec
from tactile_core.messages import header, image_message, transform_message, wrench_message, xyz
from tactile_core.node import TactileNode
from tactile_core.parameters import Parameters, parameter
from tactile_core.profiles import PROFILE_HELP
from tactile_core.stamps import seconds
from tactile_drivers.rgbd import RgbdPublishers
from tactile_sim.gripper_server import GripperServer
from tactile_sim.workcell import robot
from tactile_sim.workcell.controller import TWIST_TIMEOUT_S
from tactile_sim.workcell.world import SIDES, Workcell

_TICK_S = 0.01
_BASE, _CAMERA = "base_link", "camera_optical_frame"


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
    follows: str = parameter(
        "twist",
        "`twist` obeys `twist_cmd` as Servo does; `pose` obeys `target_pose`.",
        choices=("twist", "pose"),
    )


class WorkcellNode(TactileNode[WorkcellParameters]):
    """A simulated arm with its sensors. Under `use_sim_time` it drives /clock."""

    parameters_type = WorkcellParameters
    sends_much = True

    def __init__(self, name: str = "workcell", **options: Any) -> None:
        super().__init__(name, **options)
        params = self.params
        self.world = Workcell(
            params.seed, params.profile, (round(params.camera_px[0]), round(params.camera_px[1]))
        )
        self._ticks = 0
        self._clock_out = self.clock_publisher()
        self._joints = self.publisher(JointState, "joint_states")
        self._wrenches = self.publisher(WrenchStamped, "wrench_raw")
        self._tf = self.publisher(TFMessage, "/tf")
        self._gels = {side: self.publisher(Image, f"{side}/image_raw") for side in SIDES}
        self._camera = RgbdPublishers(self)
        self._gripper = GripperServer(self, self.world.command_gripper)
        self.publisher(String, "robot_description", latched=True).publish(String(data=robot.urdf()))
        self.publisher(TFMessage, "/tf_static", latched=True).publish(self._fixed_frames())
        if params.follows == "twist":
            self.subscribe(TwistStamped, "twist_cmd", self._on_twist, required=False)
        else:
            self.subscribe(PoseStamped, "target_pose", self._on_pose, required=False)
        self.every(_TICK_S, self.tick)

    def _on_twist(self, command: TwistStamped) -> None:
        twist = _usable(command, xyz(command.twist.linear, command.twist.angular))
        if abs(self.now_s() - seconds(command.header.stamp)) < TWIST_TIMEOUT_S:
            self.world.controller.command_twist(twist)

    def _on_pose(self, target: PoseStamped) -> None:
        pose = target.pose
        values = _usable(
            target, np.append(xyz(pose.position, pose.orientation), pose.orientation.w)
        )
        self.world.controller.command_pose(Pose(values[:3], values[3:]))

    def _fixed_frames(self) -> TFMessage:
        model = self.world.model
        frames: list[Any] = [
            (link.parent, link.name, link.at_m, (0, 0, 0, 1))
            for link in robot.LINKS[1:]
            if not link.joint
        ]
        for name in ("tool0", "left_gel", "right_gel", _CAMERA):
            site = model.site(name)
            parent = model.body(site.bodyid[0]).name if site.bodyid[0] else _BASE
            frames.append((parent, name, site.pos, site.quat[[1, 2, 3, 0]]))
        return TFMessage(
            transforms=[transform_message(header(0, parent), *rest) for parent, *rest in frames]
        )

    def tick(self) -> None:
        """Advance 10 ms, and publish what is due."""
        world, params = self.world, self.params
        world.step(_TICK_S)
        self._ticks += 1
        now_s = world.data.time if self._clock_out else self.now_s()
        if self._clock_out:
            self._clock_out.publish(Clock(clock=header(now_s, "").stamp))
        self._gripper.update(world.gap_m, world.data.time)
        self._wrenches.publish(wrench_message(world.wrench(), header(now_s, "ft_sensor")))
        self._publish_joints(now_s)
        if self._due(params.gel_fps):
            for side, tip in world.fingertips.items():
                self._gels[side].publish(
                    image_message(tip.frame(world.data), header(now_s, f"{side}_gel"))
                )
        if self._due(params.camera_fps) and any(
            p.get_subscription_count() for p in self._camera.images
        ):
            self._camera.publish(
                *world.camera.capture(world.data), world.camera.intrinsics, header(now_s, _CAMERA)
            )

    def _due(self, rate_hz: float) -> bool:
        return int(self._ticks * _TICK_S * rate_hz + 1e-6) > int(
            (self._ticks - 1) * _TICK_S * rate_hz + 1e-6
        )

    def _publish_joints(self, now_s: float) -> None:
        data, links = self.world.data, [link for link in robot.LINKS if link.joint]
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

    def close(self) -> None:
        self._gripper.close()


def _usable(command: Any, values: Any) -> Any:
    if command.header.frame_id != _BASE or not np.isfinite(values).all():
        raise TactileError(f"Commands must be finite and in {_BASE}.")
    return values
