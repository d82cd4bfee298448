"""What the pouring and scooping worlds share: a tool that goes where it is told, and a camera."""

from collections.abc import Sequence
from functools import cached_property
from typing import ClassVar

import mujoco
import numpy as np

from tactile_core.arrays import Array
from tactile_core.depth import Intrinsics
from tactile_core.geometry import Pose, limited
from tactile_sim.bodies import pose_of, wxyz
from tactile_sim.objects.shapes import hull
from tactile_sim.raster import coloured, render

PERIOD_S, STEPS = 0.05, 100
STEP_S = 0.005
MAX_SPEED_M_S, MAX_TURN_RAD_S = 0.25, 1.2
LENS = Intrinsics.centred(330, (320, 240))
# The tool, the target, the other things, and the contents. Nothing but the target is red.
_COLOURS = np.array([(205, 205, 210), (225, 45, 40), (150, 160, 140), (60, 130, 235)])
TARGET = 1
_XML = f"""<mujoco><option timestep="{STEP_S}" solver="CG" iterations="40" tolerance="1e-10"
  jacobian="sparse"/><size memory="32M"/><default><geom condim="1" solref="0.01 1"/></default>
<worldbody><geom type="plane" size="0 0 1"/><body name="tool" gravcomp="1"><freejoint/>
  <inertial pos="0 0 0" mass="1000" diaginertia="1000 1000 1000"/></body></worldbody></mujoco>"""


def capped(twist: Array) -> Array:
    """Within the tool's speed limits."""
    return np.append(limited(twist[:3], MAX_SPEED_M_S), limited(twist[3:], MAX_TURN_RAD_S))


def ramp(value: float, zero_at: float, one_at: float) -> float:
    """From 0 to 1 between two values, and flat beyond them."""
    return min(max((value - zero_at) / (one_at - zero_at), 0.0), 1.0)


class ToolWorld:
    """A subclass builds `spec`, and then calls `begin`."""

    FREEDOMS: ClassVar[dict[int, tuple[int, ...]]]  # the twist's usable parts, by their number
    camera: Pose
    tool_m: Array  # triangles in the tool's frame

    def __init__(self, freedoms: int) -> None:
        self.spec = mujoco.MjSpec.from_string(_XML)
        self.free = np.isin(np.arange(6), self.FREEDOMS[freedoms])
        self.hit = False  # the tool struck something that it must not

    def add_boxes(self, body: mujoco.MjsBody, boxes_m: Sequence[Array]) -> Array:
        """Upright boxes, given by their corners. Returns their triangles."""
        for corners_m in boxes_m:
            body.add_geom(
                type=mujoco.mjtGeom.mjGEOM_BOX,
                pos=corners_m.mean(0),
                size=np.ptp(corners_m, axis=0) / 2,
            )
        return np.concatenate([hull(corners_m) for corners_m in boxes_m])

    def begin(self, tool: Pose) -> None:
        """Compile, with the tool at this pose."""
        self.model = self.spec.compile()
        self.data = mujoco.MjData(self.model)
        self.data.qpos[:7] = *tool.position_m, *wxyz(tool)

    @property
    def tool(self) -> Pose:
        """In the base frame."""
        return pose_of(self.data.qpos[:3], self.data.qpos[3:7])

    def step(self, twist: Array, duration_s: float = PERIOD_S) -> None:
        """Move at this twist of the base frame, as far as the task's freedoms allow."""
        twist = capped(twist * self.free)
        self.data.qvel[:6] = *twist[:3], *(twist[3:] @ self.tool.rotation)
        self.simulate(round(duration_s / STEP_S))
        geoms = self.data.contact.geom
        # The tool and the world.
        self.hit |= bool((self.model.geom_bodyid[geoms].sum(1) == 1).any())

    def simulate(self, steps: int) -> None:
        """Run the physics."""
        mujoco.mj_step(self.model, self.data, steps)

    @property
    def succeeded(self) -> bool:
        """Whether the task is done."""
        raise NotImplementedError

    def demonstrated(self) -> Array:
        """The twist of a scripted demonstrator, who knows the true state."""
        raise NotImplementedError

    def scenery_m(self) -> list[Array]:
        """Triangles of the target, of the other things, and of any contents."""
        raise NotImplementedError

    def see(self, everything: bool = True) -> tuple[Array, Array]:
        """Depth, and which body each pixel shows. The target's pixels need only it and the tool."""
        bodies = [self.tool.apply(self.tool_m), *self.scenery_m()[: None if everything else 1]]
        return render(bodies, self.camera, LENS, (320, 240))

    def photograph(self) -> tuple[Array, Array]:
        """Uint8 RGB and depth."""
        depth_m, seen = self.see()
        return coloured(depth_m, seen, LENS, _COLOURS), depth_m

    @cached_property
    def table_m(self) -> Array:
        """Its top."""
        return np.array([[(-2, -2, 0), (4, -2, 0), (-2, 4, 0)]], float)
