"""All that a camera sees besides the objects: the table, a bin, the room and the robot."""

import math
from dataclasses import dataclass

import numpy as np

from tactile_core.arrays import Array
from tactile_core.geometry import quaternion_from_euler, rotation_matrix
from tactile_sim.objects.shapes import MAKERS, block, hull, turned


@dataclass(frozen=True)
class Bin:
    """Its floor is the plane z = 0, centred on the origin."""

    half_m: tuple[float, float]
    height_m: float
    flare_m: float  # how much wider each side is at the rim
    wall_m: float
    fillet_m: float

    @classmethod
    def random(cls, rng: np.random.Generator, half_m: float) -> "Bin":
        """From a shallow tray to a deep tote, at least this wide."""
        height_m = rng.uniform(0.04, 0.25)
        halves_m = half_m * rng.uniform((1, 1.1), (1.15, 1.6))
        fillet_m = min(rng.choice((0.002, 0.015, 0.05)), 0.6 * height_m)
        flare_m = height_m * rng.uniform(0, 0.35)
        return cls(tuple(halves_m), height_m, flare_m, rng.uniform(0.003, 0.015), fillet_m)

    def parts_m(self, lip_m: float = 0.0, ribs: int = 0) -> list[Array]:
        """Convex pieces: walls and the ramps at their feet, then any lip and ribs."""
        parts = []
        high, wall, ramp = self.height_m, self.wall_m, self.fillet_m
        for side in range(4):
            out, along = self.half_m[side % 2], self.half_m[1 - side % 2]
            rim = self.flare_m + ramp
            sections = [
                [(ramp, ramp), (ramp + wall, 0), (rim, high), (rim + wall, high), (ramp, 0)],
                [(0, 0), (0.7 * ramp, 0.3 * ramp), (ramp, 0)],
                [(0.7 * ramp, 0.3 * ramp), (ramp, ramp), (ramp, 0)],
            ]
            if lip_m:
                sections.append([(rim + x, high - z) for x in (0, lip_m) for z in (0, 0.015)])
            pieces = [
                np.array([(out + x, end * (along + x), z) for x, z in section for end in (-1, 1)])
                for section in sections
            ]
            for y in np.linspace(-along, along, ribs + 2)[1:-1]:
                rib = [(ramp - 0.012, 0), (ramp, 0), (rim - 0.012, 0.9 * high), (rim, 0.9 * high)]
                pieces.append(
                    np.array([(out + x, y + w, z) for x, z in rib for w in (-0.015, 0.015)])
                )
            parts += [piece @ _about_z(side * math.pi / 2).T for piece in pieces]
        return parts


def _about_z(angle_rad: float) -> Array:
    return rotation_matrix(quaternion_from_euler(0, 0, angle_rad))


def surroundings(
    rng: np.random.Generator, bounds_m: Array, container: Bin | None, heading_rad: float
) -> Array:
    """Triangles of a random room around objects that lie within the 2x2 `bounds_m`."""
    parts = []
    if container:
        parts += container.parts_m(rng.choice((0, 0.015, 0.03)), int(rng.choice((0, 0, 2, 4))))
        outer_m = np.add(container.half_m, container.flare_m + container.fillet_m + 0.02)
        bounds_m = np.stack([-outer_m, outer_m])
        for side in np.flatnonzero(rng.random(2) < 0.2):  # empty neighbours
            beside_m = (2 * outer_m[0] + 0.05) * (2 * side - 1)
            parts += [part + (beside_m, 0, 0) for part in container.parts_m()]
    margins_m = rng.uniform(0.01, rng.choice((0.15, 0.5, 0.5, 3)), (2, 2))
    low, high = bounds_m + margins_m * [[-1], [1]]
    middle, sides, drop_m = (low + high) / 2, high - low, rng.choice((0.03, 0.3, 0.75, 0.75))
    parts.append(block((*sides, 0.03), (*middle, -0.015)))
    if rng.random() < 0.75:
        parts.append(block((12, 12, 0.01), (0, 0, -drop_m - 0.005)))
    ahead = np.array([math.cos(heading_rad), math.sin(heading_rad)])
    for axis in range(2):
        far_m = (low, high)[int(ahead[axis] > 0)][axis]
        if rng.random() < 0.3:
            at_m, size_m = np.zeros(3), np.array([8.0, 8.0, 3.0])
            at_m[axis], size_m[axis] = far_m + math.copysign(rng.choice((0.01, 0.5)), far_m), 0.02
            parts.append(block(size_m, at_m))
    for _ in range(rng.choice((0, 0, 3, 8, 16))):
        parts += _beside_table(rng, low, high, drop_m)
    for _ in range(rng.choice((0, 0, 0, 1, 2))):
        parts += _arm(rng, np.abs(bounds_m).max(), heading_rad)
    return np.concatenate([hull(part) for part in parts])


def _beside_table(rng: np.random.Generator, low: Array, high: Array, drop_m: float) -> list[Array]:
    """A rail, a post, or something that lies on the floor."""
    axis, outward = int(rng.integers(2)), rng.choice((-1, 1))
    size_m, at_m = rng.uniform(0.02, 0.2, 3), np.append(rng.uniform(low, high), 0)
    kind = rng.integers(3)
    if kind == 0:
        size_m[1 - axis], at_m[2] = rng.uniform(0.5, 2), rng.uniform(-0.2, 0.05)
        size_m[[axis, 2]] *= 0.4
    elif kind == 1:
        size_m[2] = drop_m + rng.uniform(0, 0.3)
        at_m[2] = size_m[2] / 2 - drop_m
        size_m[axis] += 0.25 * (drop_m < 0.1)  # or it would pass for an object
    parts = [block(size_m)]
    if kind == 2:
        if drop_m < 0.1:
            return []
        shape = MAKERS[rng.choice(("box", "rounded", "bottle", "bracket"))](rng).scaled(2)
        parts, size_m = list(shape.parts_m), shape.size_m
        at_m[2] = size_m[2] / 2 - drop_m
    edge_m = (low, high)[int(outward > 0)][axis]
    at_m[axis] = edge_m + outward * (size_m[axis] / 2 + rng.uniform(0.005, 0.25))
    return [part + at_m for part in parts]


def _arm(rng: np.random.Generator, clear_m: float, heading_rad: float) -> list[Array]:
    """Links that reach into the view from outside it, above the table."""
    radius_m, parts, start_m = rng.uniform(0.02, 0.07), [], 0.0
    for length_m in (*rng.uniform(0.03, 0.15, 2), 1.5):
        link = turned([(radius_m, start_m), (radius_m, start_m + length_m)])
        parts.append(
            link
            if rng.random() < 0.6
            else block((2 * radius_m,) * 2 + (length_m,), (0, 0, start_m + length_m / 2))
        )
        radius_m, start_m = min(radius_m * rng.uniform(0.9, 1.5), 0.09), start_m + length_m
    around_rad = heading_rad + math.pi + rng.uniform(-2, 2)
    turn = rotation_matrix(quaternion_from_euler(0, rng.uniform(1.2, 1.7), around_rad))
    tip_m = _about_z(around_rad) @ (clear_m + rng.uniform(0.02, 0.15), 0, rng.uniform(0.08, 0.25))
    return [part @ turn.T + tip_m for part in parts]
