"""A layout in MuJoCo, with a free-flying gripper that tries grasps."""

import math

import mujoco
import numpy as np

from tactile_core.arrays import Array
from tactile_core.geometry import Pose
from tactile_core.jaws import Gripper
from tactile_sim.bodies import add_hull, park, placement, pose_of
from tactile_sim.objects.layouts import Layout
from tactile_sim.objects.shapes import Shape

GRIP_FORCE_N = 40.0
SHAKE_M, SHAKE_HZ = 0.02, 4.0
_STEP_S = 0.004
_PARKED_M = (0.0, 0.0, 2.0)
_LIFT_M = 0.3
_HAND_JOINTS = 6  # x, y, z, yaw and two fingers


def add_object(
    spec: mujoco.MjSpec, name: str, shape: Shape, pose: Pose, rng: np.random.Generator
) -> None:
    """A free body of random density and friction, from 20 to 500 g."""
    body = spec.worldbody.add_body(name=name, **placement(pose))
    body.add_freejoint()
    mass_kg = np.clip(shape.size_m.prod() * rng.uniform(150, 800), 0.02, 0.5)
    # Rolling friction, or balls and cans would never come to rest.
    rolls = shape.kind in ("sphere", "cylinder", "bottle", "rounded")
    surface = {"friction": (rng.uniform(0.5, 1), 0.004, 0.0004), "condim": 6 if rolls else 4}
    if shape.exact:
        half_m = shape.size_m / 2
        size = (half_m[0], half_m[2], 0) if shape.kind == "cylinder" else half_m
        kind = getattr(mujoco.mjtGeom, f"mjGEOM_{shape.kind.upper()}")
        body.add_geom(type=kind, size=size, mass=mass_kg, **surface)
        return
    bulks = np.array([np.ptp(part, axis=0).prod() for part in shape.parts_m])
    for index, part_m in enumerate(shape.parts_m):
        share = bulks[index] / bulks.sum()
        add_hull(spec, body, f"{name}_{index}", part_m, mass=mass_kg * share, **surface)


def _hand_xml(gripper: Gripper) -> str:
    """The hand's origin lies between its fingertips. The fingers take the object's friction."""
    thick, wide, long = gripper.finger_thickness_m, gripper.finger_width_m, gripper.finger_length_m
    fingers = "".join(
        f'<body gravcomp="1"><joint name="finger{n}" type="slide" axis="{sign} 0 0" armature="1" '
        f'damping="200"/><geom type="box" size="{thick / 2} {wide / 2} {long / 2}" mass="0.05" '
        f'pos="{sign * thick / 2} 0 {long / 2}"/></body>'
        for n, sign in enumerate((1, -1))
    )
    servo = 'kp="20000" kv="250" forcerange="-80 80"'
    axes = ("1 0 0", "0 1 0", "0 0 1")
    return f"""<mujoco><option timestep="{_STEP_S}" integrator="implicitfast" cone="elliptic"
      impratio="10" iterations="20" tolerance="1e-6"/><size memory="64M"/>
    <default><geom solref="0.008 1" solimp="0.95 0.99 0.001" friction="0.4 0.004 0.0001"/></default>
    <worldbody><geom type="plane" size="0 0 1"/><body name="hand" gravcomp="1">
      {"".join(f'<joint name="hand{n}" type="slide" axis="{a}"/>' for n, a in enumerate(axes))}
      <joint name="hand3" axis="0 0 1" armature="1"/>
      <geom type="box" size="{gripper.palm_length_m / 2} {gripper.palm_width_m / 2} 0.02"
        pos="0 0 {long + 0.02}" mass="1"/>{fingers}</body></worldbody>
    <equality><joint joint1="finger0" joint2="finger1" solref="0.008 1"/></equality>
    <actuator>{"".join(f'<position joint="hand{n}" {servo}/>' for n in range(4))}
      <position joint="finger0" kp="20000" forcerange="{-2 * GRIP_FORCE_N} {2 * GRIP_FORCE_N}"/>
    </actuator></mujoco>"""


class HeapWorld:
    """Objects at rest. Index n of `shapes` is body `object<n>`."""

    def __init__(
        self, layout: Layout, rng: np.random.Generator, gripper: Gripper | None = None
    ) -> None:
        self.shapes, self.container = layout.shapes, layout.container
        self.gripper = gripper or Gripper()
        spec = mujoco.MjSpec.from_string(_hand_xml(self.gripper))
        for index, part_m in enumerate(self.container.parts_m() if self.container else ()):
            add_hull(spec, spec.worldbody, f"bin{index}", part_m)
        for index, (shape, pose) in enumerate(zip(layout.shapes, layout.poses, strict=True)):
            add_object(spec, f"object{index}", shape, pose, rng)
        self.model = spec.compile()
        self.data = mujoco.MjData(self.model)
        self._bodies = [self.model.body(f"object{n}").id for n in range(len(self.shapes))]
        self.present = list(range(len(self.shapes)))
        self._put_hand(np.array(_PARKED_M), 0, self.gripper.max_width_m)
        self.settle()

    def settle(self) -> None:
        """Run until the objects rest, and take away any that left the table or the bin."""
        speeds = self.data.qvel[_HAND_JOINTS:].reshape(-1, 6)
        for _ in range(40):
            mujoco.mj_step(self.model, self.data, 10)
            resting = np.abs(speeds * (1, 1, 1, 0.03, 0.03, 0.03)).max(initial=0) < 0.006
            # Drag, so that a drop makes a heap and does not scatter it.
            speeds *= (0.6, 0.6, 0.9, 0.7, 0.7, 0.7)
            if resting:
                break
        speeds[:] = 0
        mujoco.mj_kinematics(self.model, self.data)
        limit_m = np.full(2, 0.6)
        if self.container:
            limit_m = np.add(
                self.container.half_m, self.container.fillet_m + self.container.flare_m
            )
        for index in list(self.present):
            if not (np.abs(self.pose(index).position_m[:2]) < limit_m).all():
                self._remove(index)

    def pose(self, index: int) -> Pose:
        """An object in the world."""
        body = self._bodies[index]
        return pose_of(self.data.xpos[body], self.data.xquat[body])

    def triangles_m(self) -> list[Array]:
        """The surface of each object that is present."""
        return [self.pose(n).apply(self.shapes[n].triangles_m) for n in self.present]

    def loads(self) -> Array:
        """Each present object's centre of mass and its mass: rows of x, y, z in m, and kg."""
        bodies = [self._bodies[n] for n in self.present]
        return np.column_stack([self.data.xipos[bodies], self.model.body_mass[bodies]])

    def saved(self) -> tuple[Array, list[int]]:
        """What `restore` needs to undo later grasps."""
        return self.data.qpos.copy(), list(self.present)

    def restore(self, saved: tuple[Array, list[int]]) -> None:
        """Put every object back."""
        self.data.qpos[:], self.present = saved[0], list(saved[1])
        self.data.qvel[:] = 0
        self.model.body_gravcomp[[self._bodies[n] for n in self.present]] = 0
        mujoco.mj_kinematics(self.model, self.data)

    def try_grasp(self, tip_m: Array, angle_rad: float, width_m: float) -> int:
        """Come down, close, lift and shake. Removes and counts the objects that are still held."""
        above_m = tip_m + (0, 0, 0.12)
        self._put_hand(above_m, angle_rad, width_m)
        self._glide(above_m, tip_m, 0.3)
        self.data.ctrl[4] = -0.01
        self._glide(tip_m, tip_m, 0.3)
        lifted_m = tip_m + (0, 0, _LIFT_M)
        self._glide(tip_m, lifted_m, 0.6)
        for time_s in np.arange(0, 0.5, _STEP_S):
            swing_m = SHAKE_M * (1 - math.cos(math.tau * SHAKE_HZ * time_s))
            self.data.ctrl[:3] = lifted_m + swing_m * np.array([0.6, 0.6, 0.53])
            mujoco.mj_step(self.model, self.data)
        held = [n for n in self.present if self.pose(n).position_m[2] > lifted_m[2] - 0.13]
        for index in held:
            self._remove(index)
        self._put_hand(np.array(_PARKED_M), 0, width_m)
        self.settle()
        return len(held)

    def _glide(self, start_m: Array, end_m: Array, duration_s: float) -> None:
        for done in np.linspace(0, 1, round(duration_s / _STEP_S)):
            self.data.ctrl[:3] = start_m + (end_m - start_m) * done * done * (3 - 2 * done)
            mujoco.mj_step(self.model, self.data)

    def _put_hand(self, tip_m: Array, angle_rad: float, width_m: float) -> None:
        self.data.qpos[:_HAND_JOINTS] = *tip_m, angle_rad, width_m / 2, width_m / 2
        self.data.qvel[:_HAND_JOINTS] = 0
        self.data.ctrl[:] = self.data.qpos[:5]

    def _remove(self, index: int) -> None:
        self.present.remove(index)
        park(self.model, self.data, self._bodies[index], index)
