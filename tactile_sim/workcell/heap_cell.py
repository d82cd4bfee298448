"""The workcell over a bin of objects whose mass, friction and frailty are hidden."""

import math

import mujoco
import numpy as np

from tactile_core.arrays import Array
from tactile_core.depth import Intrinsics
from tactile_core.drawing import LABEL_COLOURS
from tactile_core.geometry import Pose
from tactile_sim.bodies import add_hull, park, placement
from tactile_sim.depth_sensor import DepthSensor
from tactile_sim.objects.catalogue import Catalogue
from tactile_sim.objects.furniture import Bin
from tactile_sim.objects.layouts import Layout, arrange
from tactile_sim.objects.shapes import block, cylinder, hull
from tactile_sim.objects.world import HeapWorld, add_object
from tactile_sim.raster import coloured, looking_at, render
from tactile_sim.workcell import robot
from tactile_sim.workcell.world import SIDES, Workcell, scene_xml

PLACE_M = (0.48, 0.3, 0.0)
BREAKS_ABOVE_N = 9.0  # of squeeze, on a fragile object
FRAGILE_SHARE = 0.3
_FRAGILE_KG, _STURDY_KG, _FRICTION = (0.02, 0.1), (0.05, 0.6), (0.35, 1.0)
_BIN, _BIN_AT = Bin((0.16, 0.17), 0.04, 0.01, 0.006, 0.01), Pose(np.array([0.54, -0.08, 0]))
_PLACED_WITHIN_M = 0.09
_SQUEEZE_OVER_S = 0.04
_LENS = Intrinsics.centred(600, (640, 480))
_CAMERA = looking_at(_BIN_AT.position_m, 0.62, 0.0, math.pi / 2)
_TABLE_M = hull(block((1.4, 1.2, 0.04), (0.4, 0, -0.02)))
_LINKS_M = {
    link.name: (
        cylinder(*np.multiply(link.half_m, 2)).triangles_m
        if len(link.half_m) == 2
        else hull(block(np.multiply(link.half_m, 2)))
    )
    + link.centre_m
    for link in robot.LINKS
}


class HeapCell(Workcell):
    """What is put down at `PLACE_M` is taken away, as by a conveyor."""

    finger_speed_m_s = 0.12

    def __init__(self, seed: int = 0, profile: str = "gelsight_mini", objects: int = 10) -> None:
        self._catalogue, self._count = Catalogue("test"), objects
        self.fates: dict[int, str] = {}  # delivered, broken or dropped
        self._squeeze_n = 0.0
        super().__init__(seed, profile, (16, 16))

    def build(self, rng: np.random.Generator) -> mujoco.MjModel:
        rng = self._catalogue.generator(int(rng.integers(2**31)))
        layout = arrange(rng, self._catalogue, "heap", self._count, False)
        heap = HeapWorld(
            Layout([shape.scaled(0.85) for shape in layout.shapes], layout.poses, _BIN), rng
        )
        self.shapes, self._sensor = [heap.shapes[n] for n in heap.present], DepthSensor.random(rng)
        spec = mujoco.MjSpec.from_string(scene_xml(""))
        spec.option.timestep, spec.option.iterations, spec.option.tolerance = 0.005, 20, 1e-6
        spec.worldbody.add_site(name="camera_optical_frame", **placement(_CAMERA))
        for index, part_m in enumerate(_BIN.parts_m()):
            add_hull(
                spec, spec.worldbody, f"bin{index}", _BIN_AT.apply(part_m), friction=(0.3, 0, 0)
            )
        self.fragile = rng.random(len(self.shapes)) < FRAGILE_SHARE
        for index, shape in enumerate(self.shapes):
            add_object(spec, f"object{index}", shape, _BIN_AT @ heap.pose(heap.present[index]), rng)
            geoms, friction = spec.body(f"object{index}").geoms, rng.uniform(*_FRICTION)
            scale = rng.uniform(*(_FRAGILE_KG if self.fragile[index] else _STURDY_KG)) / sum(
                g.mass for g in geoms
            )
            for geom in geoms:  # the object's friction counts, and not the gel's
                geom.mass, geom.priority, geom.solref = geom.mass * scale, 2, (0.01, 1)
                geom.friction, geom.solimp = (friction, 0.005, 0.0004), (0.95, 0.99, 0.001, 0.5, 2)
        model = spec.compile()
        self._bodies = np.array([model.body(f"object{n}").id for n in range(len(self.shapes))])
        self._pads = [model.geom(f"{side}_pad").id for side in SIDES]
        return model

    def step(self, duration_s: float) -> None:
        super().step(duration_s)
        data, wrench, forces_n = self.data, np.zeros(6), np.zeros((2, self.model.nbody))
        for side, pad in enumerate(self._pads):
            for index in np.flatnonzero((data.contact.geom == pad).any(1)):
                mujoco.mj_contactForce(self.model, data, index, wrench)
                forces_n[side, self.model.geom_bodyid[data.contact.geom[index].sum() - pad]] += (
                    wrench[0]
                )
        pressed_n = forces_n[:, self._bodies]
        self._squeeze_n += (pressed_n.min(0) - self._squeeze_n) * min(
            duration_s / _SQUEEZE_OVER_S, 1
        )
        for index in np.flatnonzero(self.fragile & (self._squeeze_n > BREAKS_ABOVE_N)):
            self._take_away(int(index), "broken")
        places_m = data.xpos[self._bodies]
        outside = (np.abs(places_m - _BIN_AT.position_m)[:, :2] > np.add(_BIN.half_m, 0.03)).any(1)
        for index in np.flatnonzero(outside & ~pressed_n.any(0) & (places_m[:, 0] < 3)):
            speed_m_s = data.qvel[9 + 6 * index :][:3]
            if math.dist(places_m[index], self.tool.position_m) > 0.07 or speed_m_s[2] < -0.7:
                there = math.dist(places_m[index, :2], PLACE_M[:2]) < _PLACED_WITHIN_M
                self._take_away(
                    int(index), "delivered" if there and speed_m_s[2] > -0.7 else "dropped"
                )

    def refill(self) -> str:
        """Put every object back where it first lay."""
        self.data.qpos[9:], self.data.qvel[9:] = self.model.qpos0[9:], 0
        self.model.body_gravcomp[self._bodies] = 0
        self.fates.clear()
        return "The bin is full again."

    def _take_away(self, index: int, fate: str) -> None:
        self.fates.setdefault(index, fate)
        park(self.model, self.data, self._bodies[index], index)

    def _bodies_m(self) -> list[Array]:
        def placed(name: str, triangles_m: Array) -> Array:
            body = self.data.body(name)
            return np.asarray(triangles_m @ body.xmat.reshape(3, 3).T + body.xpos)

        walls_m = _BIN_AT.apply(np.concatenate([hull(part) for part in _BIN.parts_m()]))
        arm_m = np.concatenate(
            [placed(name, triangles_m) for name, triangles_m in _LINKS_M.items()]
        )
        return [
            _TABLE_M,
            walls_m,
            arm_m,
            *(placed(f"object{n}", shape.triangles_m) for n, shape in enumerate(self.shapes)),
        ]

    def photograph(self, pose: Pose, lens: Intrinsics) -> tuple[Array, Array]:
        """Uint8 RGB and true depth from any camera."""
        depth_m, seen = render(self._bodies_m(), pose, lens, lens.size_px or (640, 480))
        colours = np.vstack([[(205, 190, 165), (110, 120, 135), (235, 235, 240)], LABEL_COLOURS])
        return coloured(depth_m, seen, lens, colours), depth_m

    def capture(self) -> tuple[Array, Array, Intrinsics]:
        rgb, depth_m = self.photograph(_CAMERA, _LENS)
        return rgb, self._sensor.read(depth_m, _LENS.fx, self._rng), _LENS
