"""A blanket in MuJoCo, on a bed whose top is z = 0, and a pinch that can hold it."""

import math

import mujoco
import numpy as np

from tactile_core.arrays import Array
from tactile_core.depth import Intrinsics
from tactile_core.geometry import Pose
from tactile_sim.cloth.sheet import Sheet
from tactile_sim.objects.shapes import block, hull
from tactile_sim.raster import render

BED_M = (0.7, 0.5)  # quarter scale, as in the paper; centred on the origin, with its head at +x
BED_HEIGHT_M = 0.3
STEP_S = 0.005
PINCH_REACH_M = 0.035
_PINCH_N = 15.0  # a harder pull tears the cloth from the fingers
_SPACING_M = 0.05
_TUCK_M = 0.04
_REST_M_S = 0.02
_FROM_ABOVE = Pose(np.array([0.0, 0, 20]), np.array([1.0, 0, 0, 0]))


class ClothWorld:
    """A tucked blanket is fixed along the bed's foot; any other lies loose on a table."""

    def __init__(
        self, rng: np.random.Generator, bed_m: tuple[float, float] = BED_M, tucked: bool = True
    ) -> None:
        self._rng, self.bed_m, self._tucked = rng, bed_m, tucked
        size_m = (
            np.add(bed_m, rng.uniform((0.07, 0.05), (0.13, 0.14)))
            if tucked
            else rng.uniform((0.35, 0.3), (0.8, 0.55))
        )
        self._shape = rows, columns = tuple(int(side) for side in np.round(size_m / _SPACING_M) + 1)
        self._thickness_m = thickness_m = rng.uniform(0.006, 0.014)
        spacing_m = size_m / (rows - 1, columns - 1)
        middle_m = tucked * ((size_m[0] - bed_m[0]) / 2 - _TUCK_M)
        pins = f'<pin gridrange="0 0 0 {columns - 1}"/>' * tucked
        friction = f'friction="{rng.uniform(0.4, 0.9)}" solref="0.01 1"'
        self.model = mujoco.MjModel.from_xml_string(
            f"""<mujoco><size memory="100M"/>
            <option timestep="{STEP_S}" solver="CG" iterations="25" tolerance="1e-6"
              jacobian="sparse" density="1.2" viscosity="0.002"/>
            <worldbody><body name="pinch" mocap="true"/>{_bed_xml(bed_m, tucked, friction)}
            <flexcomp name="cloth" type="grid" count="{rows} {columns} 1" dim="2"
              spacing="{spacing_m[0]} {spacing_m[1]} 0.05" mass="{0.6 * size_m.prod()}"
              pos="{middle_m} 0 {thickness_m / 2 + 0.001}" radius="{thickness_m / 2}">
              <edge equality="true" solref="0.01 1"/><contact selfcollide="auto" {friction}/>
              <elasticity young="{math.exp(rng.uniform(5, 9))}" poisson="0" thickness="0.006"
                elastic2d="bend"/>{pins}
            </flexcomp></worldbody><equality>
            <connect name="hold" body1="pinch" anchor="0 0 0" active="false" solref="0.01 1"/>
            </equality></mujoco>"""
        )
        self.data = mujoco.MjData(self.model)
        self._hold = self.model.equality("hold").id
        self._moving = True
        mujoco.mj_forward(self.model, self.data)

    @property
    def sheet(self) -> Sheet:
        """The blanket as it is now."""
        return Sheet(
            self.data.flexvert_xpos.reshape(*self._shape, 3).copy(), self._thickness_m, self._tucked
        )

    @property
    def holding(self) -> bool:
        """Whether the pinch has cloth in it."""
        return bool(self.data.eq_active[self._hold])

    def pinch(self, at_m: Array) -> None:
        """Close on the nearest cloth within reach, and rather on a higher layer."""
        points_m, bodies = self.data.flexvert_xpos, self.model.flex_vertbodyid
        apart_m = np.linalg.norm(points_m - at_m, axis=1)
        costs_m = np.where(
            (apart_m < PINCH_REACH_M) & (bodies > 0),
            np.linalg.norm((points_m - at_m)[:, :2], axis=1) - points_m[:, 2],
            np.inf,
        )
        if np.isfinite(costs_m.min()):
            self.data.mocap_pos[0] = at_m
            self.model.eq_obj2id[self._hold] = bodies[costs_m.argmin()]
            self.model.eq_data[self._hold, :6] = *(points_m[costs_m.argmin()] - at_m), 0, 0, 0
            self.data.eq_active[self._hold] = True

    def release(self) -> None:
        """Open the pinch."""
        self.data.eq_active[self._hold] = False

    def carry(self, to_m: Array, duration_s: float) -> None:
        """Move the pinch in a straight line. Cloth at rest is not simulated."""
        data, start_m, steps = self.data, self.data.mocap_pos[0].copy(), round(duration_s / STEP_S)
        for step in range(steps if self.holding or self._moving else 0):
            data.mocap_pos[0] = start_m + (to_m - start_m) * (step + 1) / steps
            mujoco.mj_step(self.model, data)
            if self.holding and math.hypot(*data.efc_force[:3]) > _PINCH_N:
                self.release()
        data.mocap_pos[0] = to_m
        self._moving = self.holding or float(np.percentile(np.abs(data.qvel), 97)) > _REST_M_S

    def settle(self) -> None:
        """Wait for rest, for up to a second."""
        for _ in range(10):
            self.carry(self.data.mocap_pos[0].copy(), 0.1)

    def disturb(self) -> None:
        """Toss, fold or crumple: take a corner or any point, and drop it somewhere else."""
        rng, sheet = self._rng, self.sheet
        points_m = sheet.corners_m if rng.random() < 0.75 else sheet.grid_m[3:].reshape(-1, 3)
        # The part that lies furthest out, so that each move makes more of a mess.
        start_m = points_m[
            (points_m[:, 0] * self._tucked + rng.normal(0, 0.1, len(points_m))).argmax()
        ]
        end_m = rng.uniform((-0.3, 0, 0.02), (0.0, 0, 0.12))
        end_m[1] = np.clip(
            start_m[1] * rng.uniform(0, 0.9) + rng.normal(0, 0.04),
            -0.42 * self.bed_m[1],
            0.42 * self.bed_m[1],
        )
        arch_m, duration_s = rng.uniform(0.03, 0.2), rng.uniform(0.6, 0.9)
        self.pinch(start_m)
        for done in np.linspace(0, 1, 11)[1:]:
            self.carry(
                start_m
                + (end_m - start_m) * done * done * (3 - 2 * done)
                + (0, 0, arch_m * math.sin(math.pi * done)),
                duration_s / 10,
            )
        self.release()
        self.settle()

    def coverage(self) -> float:
        """The share of the bed's top that has blanket over it."""
        size_px = (round(100 * self.bed_m[0]), round(100 * self.bed_m[1]))
        lens = Intrinsics.centred(2000, size_px)
        seen = render(
            [bed_triangles_m(self.bed_m), self.sheet.triangles_m()], _FROM_ABOVE, lens, size_px
        )[1]
        return float((seen == 1).mean())


def bed_triangles_m(bed_m: tuple[float, float]) -> Array:
    """The mattress, down to the floor."""
    return hull(block((*bed_m, BED_HEIGHT_M), (0, 0, -BED_HEIGHT_M / 2)))


def _bed_xml(bed_m: tuple[float, float], overhang: bool, friction: str) -> str:
    """In tiles, since MuJoCo keeps at most 50 contacts between a cloth and one body."""
    if not overhang:
        return f'<geom type="plane" size="0 0 1" {friction}/>'
    half_m = np.divide(bed_m, (6, 4))
    return "".join(
        f'<body pos="{x * half_m[0]} {y * half_m[1]} -0.1"><geom type="box" size="{half_m[0]} '
        f'{half_m[1]} 0.1" {friction}/></body>'
        for x in (-2, 0, 2)
        for y in (-1, 1)
    )


def messy_bed(rng: np.random.Generator) -> ClothWorld:
    """The start of the bed-making task."""
    world = ClothWorld(rng)
    for _ in range(rng.integers(2, 4)):
        world.disturb()
    return world
