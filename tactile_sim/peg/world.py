"""The arm, a peg in its hand, and a box with a hole."""

import math
from collections import deque
from dataclasses import dataclass

import mujoco
import numpy as np

from tactile_core.arrays import Array
from tactile_core.errors import unknown_name
from tactile_core.geometry import Pose, limited
from tactile_core.insertion import HOLE_DEPTH_M, MAX_STEP_M, WINDOW, WINDOW_RATE_HZ
from tactile_core.parameters import Parameters, parameter
from tactile_sim.bodies import add_hull, placement, site_pose
from tactile_sim.objects.shapes import block, hull
from tactile_sim.peg.camera import WristCamera
from tactile_sim.peg.shapes import BOX_HEIGHT_M, OUTLINES_M, TRAINED, box_parts_m, outline_of, prism
from tactile_sim.workcell import robot
from tactile_sim.workcell.controller import ImpedanceController

STEP_S = 1 / WINDOW_RATE_HZ
TIP_M = np.array([0, 0, 0.06])  # the peg's, in tool0
_FINGER_M = 0.012
_GRIP_N_M = 15_000.0
_PUSH_M_S = 0.08
_NOISE = np.repeat([0.1, 0.004], 3)
_TABLE_M = np.array([[(-3, -3, 0), (6, -3, 0), (-3, 6, 0)]], float)
_HAND_M = np.concatenate(
    [hull(block((0.024, 0.014, 0.04), (0, side * (_FINGER_M + 0.007), -0.011))) for side in (-1, 1)]
    + [hull(block((0.04, 0.11, 0.045), (0, 0, -0.0525)))]
)
_XML = f"""<mujoco><compiler angle="radian"/>
<option timestep="{STEP_S}" integrator="implicitfast" cone="elliptic" ccd_tolerance="1e-7"/>
<default><geom solref="0.01 1" solimp="0.98 0.995 0.0005"/></default>
<worldbody><geom type="plane" size="0 0 1"/>{robot.body_xml()}
  <body name="box" mocap="true"/></worldbody>
<sensor><force site="wrist"/><torque site="wrist"/></sensor></mujoco>"""


@dataclass(frozen=True)
class PegTask(Parameters):
    """Which pegs, and how hard."""

    shapes: tuple[str, ...] = parameter(
        TRAINED, f"One is drawn each time, of: {', '.join(OUTLINES_M)}, random.", item=str
    )
    clearances_m: tuple[float, ...] = parameter(
        (0.002,),
        "How much wider the hole is; one is drawn each time.",
        unit="m",
        limits=(1e-4, 0.006),
    )
    spread_m: float = parameter(
        0.1, "How far the box may be from under the peg, either way.", unit="m", limits=(0, 0.15)
    )
    push_m: float = parameter(
        0.0, "The box is pushed this far just as the peg reaches it.", unit="m", limits=(0, 0.05)
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        for shape in set(self.shapes or ("",)) - {*OUTLINES_M, "random"}:
            raise unknown_name("shape", shape, OUTLINES_M)


class PegWorld:
    """The box is square to the hand: the policy only translates."""

    def __init__(self, task: PegTask, rng: np.random.Generator) -> None:
        self._rng, self.shape = rng, str(rng.choice(task.shapes))
        outline_m = outline_of(self.shape, rng)
        friction = {"friction": (rng.uniform(0.15, 0.6), 0, 0), "priority": 1}
        spec = mujoco.MjSpec.from_string(_XML)
        parts_m = box_parts_m(outline_m, rng.choice(task.clearances_m or (0.002,)))
        for index, part_m in enumerate(parts_m):
            add_hull(spec, spec.body("box"), f"box{index}", part_m, contype=0, **friction)
        # With the tool pointing down, its x is the base's -x.
        peg_m = prism(-outline_m.conj(), -0.02, TIP_M[2])
        peg = spec.body("hand").add_body(
            name="peg", pos=(0, 0, robot.TOOL_BEYOND_HAND_M), gravcomp=1
        )
        for axis in np.eye(3):  # the gels that hold it give a little
            peg.add_joint(
                type=mujoco.mjtJoint.mjJNT_SLIDE,
                axis=axis,
                stiffness=_GRIP_N_M,
                damping=100,
                armature=0.5,
            )
        add_hull(spec, peg, "peg", peg_m, mass=0.04, conaffinity=0)
        self.camera = WristCamera(rng)
        mount = Pose(np.array([0, 0, robot.TOOL_BEYOND_HAND_M])) @ self.camera.mount
        spec.body("hand").add_site(name="camera_optical_frame", **placement(mount))
        self.model = spec.compile()
        self.data = mujoco.MjData(self.model)
        self.data.qpos[:9] = *robot.HOME_RAD, _FINGER_M, _FINGER_M
        mujoco.mj_kinematics(self.model, self.data)
        self._lower(rng.uniform(0.1, 0.14))
        aside_m = rng.uniform(-task.spread_m, task.spread_m, 2)
        self.data.mocap_pos[0] = (
            *(self.tip_m[:2] + aside_m),
            BOX_HEIGHT_M + rng.uniform(-0.005, 0.005),
        )
        mujoco.mj_forward(self.model, self.data)
        self.controller = ImpedanceController(self.model, self.data)
        self._peg_m = hull(peg_m)
        self._box_m = np.concatenate([hull(p) for p in parts_m])
        self._floor_m = hull(prism(1.4 * outline_m, -HOLE_DEPTH_M, 1e-4 - HOLE_DEPTH_M))
        self._push_m = task.push_m * np.exp(1j * rng.uniform(0, math.tau))
        self._pushing, self._peg = False, self.model.body("peg").id
        self._noise, self._offset = _NOISE * rng.uniform(0.3, 2), rng.normal(0, _NOISE / 2)
        # In the sensor's frame, with the hand's weight.
        self.raw_wrenches: deque[Array] = deque(maxlen=WINDOW)
        self.peak_force_n = 0.0
        self.step(WINDOW * STEP_S)
        self._zero = np.mean(self.raw_wrenches, 0) + self._offset

    def _lower(self, height_m: float) -> None:
        """Set the joints so that the tip starts at this height, with the tool upright."""
        goal = Pose(
            self.tool.position_m * (1, 1, 0) + (0, 0, height_m + TIP_M[2]),
            np.array([0.0, 1, 0, 0]),
        )
        jacobian = np.zeros((6, self.model.nv))
        for _ in range(6):
            mujoco.mj_comPos(self.model, self.data)
            mujoco.mj_jacSite(
                self.model, self.data, jacobian[:3], jacobian[3:], self.model.site("tool0").id
            )
            self.data.qpos += np.linalg.pinv(jacobian) @ np.concatenate(self.tool.motion_to(goal))
            mujoco.mj_kinematics(self.model, self.data)

    @property
    def tool(self) -> Pose:
        """In the base frame."""
        return site_pose(self.data, "tool0")

    @property
    def tip_m(self) -> Array:
        """The middle of the peg's end."""
        peg = self.data.body("peg")
        return np.asarray(peg.xpos + TIP_M[2] * peg.xmat[2::3])

    @property
    def offset_m(self) -> Array:
        """The tip from the hole's mouth. No policy may see this."""
        return np.asarray(self.tip_m - self.data.mocap_pos[0])

    @property
    def force_n(self) -> Array:
        """The true force of the box on the peg."""
        return np.array(self.data.cfrc_ext[self._peg, 3:])

    def step(self, duration_s: float) -> None:
        """Run the controller and the physics at 200 Hz."""
        data, steps = self.data, round(duration_s / STEP_S)
        self._pushing = bool(self._push_m) and (self._pushing or self.offset_m[2] < 0.004)
        for noise in self._rng.normal(0, self._noise, (steps, 6)):
            if self._pushing and self._push_m:
                shift_m = self._push_m * min(_PUSH_M_S * STEP_S / abs(self._push_m), 1)
                data.mocap_pos[0, :2] += shift_m.real, shift_m.imag
                self._push_m -= shift_m
            mujoco.mj_step1(self.model, data)
            data.qfrc_applied[:7] = self.controller.torques_nm(STEP_S)
            mujoco.mj_step2(self.model, data)
            self.raw_wrenches.append(noise - data.sensordata)
            if data.ncon:
                self.peak_force_n = max(self.peak_force_n, math.hypot(*self.force_n))

    def wrenches(self) -> Array:
        """The last readings, zeroed and along the base's axes."""
        zeroed = np.array(self.raw_wrenches) - self._zero
        return np.asarray(
            (zeroed.reshape(-1, 3) @ self.data.site("wrist").xmat.reshape(3, 3).T).reshape(-1, 6)
        )

    def capture(self) -> tuple[Array, Array]:
        """Uint8 RGB, and depth."""
        tool, box_m = self.tool, self.data.mocap_pos[0]
        bodies_m = [
            tool.apply(_HAND_M),
            Pose(self.data.xpos[self._peg], tool.quaternion).apply(self._peg_m),
            self._box_m + box_m,
            self._floor_m + box_m,
            _TABLE_M,
        ]
        return self.camera.capture(bodies_m, tool)

    def demonstrated_m(self, misjudged_m: Array | float = 0.0) -> Array:
        """The next displacement of a demonstrator who knows where the hole is, to within that."""
        offset_m, force_n = self.offset_m, self.force_n
        inside = offset_m[2] < -0.001
        miss_m = -offset_m[:2] + misjudged_m * (not inside)
        across_m = (
            0.2 * miss_m + 8e-5 * force_n[:2] if inside else limited(0.35 * miss_m, MAX_STEP_M)
        )
        gap_m = offset_m[2] - min(max(0.7 * (math.hypot(*miss_m) - 0.005), 0), 0.04)
        if inside:
            down_m = min(
                0.0007 + 0.1 * (HOLE_DEPTH_M + offset_m[2]), 0.0007 - 0.3 * offset_m[2], 0.0016
            )
        else:
            down_m = min(0.0006 + 0.2 * gap_m, MAX_STEP_M)
        return np.append(across_m, -down_m + 1.2e-4 * force_n[2]).clip(-MAX_STEP_M, MAX_STEP_M)
