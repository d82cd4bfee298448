"""The workcell's physics and sensors, without ROS."""

import mujoco
import numpy as np

from tactile_core.arrays import Array
from tactile_core.depth import Intrinsics
from tactile_core.geometry import Pose
from tactile_core.profiles import SensorProfile
from tactile_sim.bodies import site_pose
from tactile_sim.workcell import robot
from tactile_sim.workcell.camera import RayCamera
from tactile_sim.workcell.controller import ImpedanceController
from tactile_sim.workcell.fingertips import Fingertip

STEP_S = 0.002
SIDES = ("left", "right")
_FINGER_STIFFNESS_N_M = 8000.0  # stands in for the gels' give as well
_FULL_EFFORT_N = 40.0
_WRENCH_NOISE = np.repeat([0.1, 0.004], 3)
_THINGS = """
<geom name="block" type="box" size="0.06 0.06 {half_m}" pos="0.57 0 {half_m}"
      rgba="0.3 0.5 0.85 1"/>
<site name="camera_optical_frame" pos="1.05 0 0.5" xyaxes="0 1 0 0.64 0 -0.77"/>
<body name="ball" pos="{ball_x_m} 0.15 0.02">
  <freejoint/>
  <geom type="sphere" size="0.02" mass="0.08" condim="6" friction="1 0.005 0.002"
        rgba="0.9 0.25 0.2 1"/>
</body>
<body name="can" pos="{can_x_m} -0.15 0.02">
  <freejoint/>
  <geom type="cylinder" size="0.018 0.02" mass="0.1" rgba="0.25 0.75 0.35 1"/>
</body>
"""


def scene_xml(things: str) -> str:
    """The MJCF of the arm on its table, and these things."""
    return f"""<mujoco>
  <compiler angle="radian"/>
  <option timestep="{STEP_S}" integrator="implicitfast" cone="elliptic" impratio="10"/>
  <worldbody>
    <geom name="table" type="box" size="0.7 0.6 0.02" pos="0.4 0 -0.02" rgba="0.72 0.6 0.45 1"/>
    {robot.body_xml()}{things}
  </worldbody>
  <equality><joint joint1="finger_joint" joint2="mirror_finger_joint" solref="0.005 1"/></equality>
  <sensor><force site="wrist"/><torque site="wrist"/></sensor>
</mujoco>"""


class Workcell:
    """An arm over a block of seeded height, between a ball and a can."""

    finger_speed_m_s = 0.05

    def __init__(
        self, seed: int = 0, profile: str = "gelsight_mini", camera_px: tuple[int, int] = (320, 240)
    ) -> None:
        self._rng = rng = np.random.default_rng(seed)
        self.model = self.build(rng)
        self.data = mujoco.MjData(self.model)
        self.data.qpos[:9] = (*robot.HOME_RAD, robot.STROKE_M / 2, robot.STROKE_M / 2)
        mujoco.mj_forward(self.model, self.data)
        self.controller = ImpedanceController(self.model, self.data)
        self.camera = RayCamera(self.model, camera_px, seed)
        gel = SensorProfile.load(profile)
        self.fingertips = {
            side: Fingertip(self.model, side, gel, side == "left", seed) for side in SIDES
        }
        self._wrench_offset = rng.normal(0, 10 * _WRENCH_NOISE)
        self._gap_goal_m = self._gap_set_m = robot.STROKE_M
        self._effort_n = _FULL_EFFORT_N
        self.step(self.model.opt.timestep)

    def build(self, rng: np.random.Generator) -> mujoco.MjModel:
        """The arm and its scene."""
        ball_x_m, can_x_m = rng.uniform(0.5, 0.6, 2)
        things = _THINGS.format(half_m=rng.uniform(0.03, 0.05), ball_x_m=ball_x_m, can_x_m=can_x_m)
        return mujoco.MjModel.from_xml_string(scene_xml(things))

    def capture(self) -> tuple[Array, Array, Intrinsics]:
        """The camera's colour and depth, and its lens."""
        return (*self.camera.capture(self.data), self.camera.intrinsics)

    @property
    def tool(self) -> Pose:
        """The point between the gels, in `base_link`."""
        return site_pose(self.data, "tool0")

    @property
    def gap_m(self) -> float:
        """Between the gels."""
        return float(self.data.qpos[7] + self.data.qpos[8])

    def wrench(self) -> Array:
        """What the wrist sensor reads in its own frame: the tool's weight too, offset and noise."""
        return np.asarray(
            self._wrench_offset - self.data.sensordata + self._rng.normal(0, _WRENCH_NOISE)
        )

    def contact_force_n(self) -> float:
        """The true force between the hand and the scene, for scoring."""
        hand = [self.model.body(name).id for name in ("hand", "left_finger", "right_finger")]
        return float(np.linalg.norm(self.data.cfrc_ext[hand, 3:].sum(0)))

    def command_gripper(self, gap_m: float, effort_n: float) -> None:
        """Move the fingers, with at most that force on each, or with full force for 0."""
        self._gap_goal_m = min(max(gap_m, 0), robot.STROKE_M)
        self._effort_n = effort_n or _FULL_EFFORT_N

    def step(self, duration_s: float) -> None:
        """Run the controllers and the physics."""
        data, step_s = self.data, self.model.opt.timestep
        reach_m = self.finger_speed_m_s * step_s
        for _ in range(round(duration_s / step_s)):
            mujoco.mj_step1(self.model, data)
            data.qfrc_applied[:7] = self.controller.torques_nm(step_s)
            self._gap_set_m += min(max(self._gap_goal_m - self._gap_set_m, -reach_m), reach_m)
            push_n = _FINGER_STIFFNESS_N_M * (self._gap_set_m - self.gap_m) / 2
            data.qfrc_applied[7:9] = limited_n = min(max(push_n, -self._effort_n), self._effort_n)
            # A stalled gripper must not wind up, or it would squeeze as it begins to open.
            self._gap_set_m += 2 * (limited_n - push_n) / _FINGER_STIFFNESS_N_M
            mujoco.mj_step2(self.model, data)
