"""Objects, procedural or from mesh files: a surface to see, and convex parts to collide."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import trimesh
from scipy.spatial import ConvexHull

from tactile_core.arrays import Array
from tactile_core.geometry import rotation_matrix

_CORNERS = np.array([[x, y, z] for x in (-1, 1) for y in (-1, 1) for z in (-1, 1)]) / 2
_SEGMENTS = 10  # of a hollow shape's wall, for collisions


@dataclass(frozen=True)
class Shape:
    """Centred on its bounding box, upright along z."""

    kind: str
    triangles_m: Array  # Nx3x3, anticlockwise from outside
    parts_m: tuple[Array, ...]  # the vertices of each convex part
    exact: bool = False  # the physics engine has a primitive of this kind

    @cached_property
    def size_m(self) -> Array:
        """The sides of the bounding box."""
        return np.asarray(np.ptp(self.triangles_m.reshape(-1, 3), axis=0))

    def scaled(self, factor: float) -> "Shape":
        """The same shape at another size."""
        parts_m = tuple(part * factor for part in self.parts_m)
        return Shape(self.kind, self.triangles_m * factor, parts_m, self.exact)


def hull(points_m: Array) -> Array:
    """The triangles of a convex hull, facing outwards."""
    found = ConvexHull(points_m, qhull_options="QJ")
    triangles = points_m[found.simplices]
    normals = np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])
    inward = (normals * found.equations[:, :3]).sum(1) < 0
    triangles[inward] = triangles[inward, ::-1]
    return np.asarray(triangles)


def from_parts(
    kind: str, parts_m: Sequence[Array], triangles_m: Array | None = None, exact: bool = False
) -> Shape:
    """A shape that looks like its parts, unless it has a finer surface."""
    if triangles_m is None:
        triangles_m = np.concatenate([hull(part) for part in parts_m])
    centre_m = (triangles_m.min((0, 1)) + triangles_m.max((0, 1))) / 2
    return Shape(kind, triangles_m - centre_m, tuple(p - centre_m for p in parts_m), exact)


def block(size_m: Sequence[float] | Array, at_m: Sequence[float] | Array = (0, 0, 0)) -> Array:
    """The corners of a box."""
    return np.asarray(_CORNERS * size_m + at_m)


def turned(profile_m: Sequence[tuple[float, float]], angles_rad: Array | None = None) -> Array:
    """The points of a (radius, height) profile, turned about z."""
    angles_rad = np.arange(28) * math.tau / 28 if angles_rad is None else angles_rad
    rings = [
        np.stack([r * np.cos(angles_rad), r * np.sin(angles_rad), 0 * angles_rad + z], 1)
        for r, z in profile_m
    ]
    return np.concatenate(rings)


def box(size_m: Sequence[float] | Array) -> Shape:
    """A box with these sides."""
    return from_parts("box", [block(size_m)], exact=True)


def cylinder(diameter_m: float, height_m: float) -> Shape:
    """An upright cylinder."""
    rims = turned([(diameter_m / 2, 0), (diameter_m / 2, height_m)])
    return from_parts("cylinder", [rims], exact=True)


def sphere(diameter_m: float) -> Shape:
    """A ball."""
    return from_parts("sphere", [_rounded(np.full(3, diameter_m), 2, 2)], exact=True)


def _rounded(size_m: Array, around: float, along: float) -> Array:
    """A superellipsoid: exponents of 2 make it round, and large ones square."""
    rise = np.linspace(-1, 1, 11) * math.pi / 2
    points = turned(
        list(zip(np.cos(rise) + 1e-4, np.sin(rise), strict=True)), np.arange(20) * math.pi / 10
    )
    x, y, z = np.abs(points).T
    length = ((x**around + y**around) ** (along / around) + z**along) ** (1 / along)
    return np.asarray(points / length[:, None] * size_m / 2)


def hollow(kind: str, outside_m: list[tuple[float, float]], wall_m: float, closed: bool) -> Shape:
    """A wall turned from (radius, height) pairs, with a floor if `closed`."""
    inside_m = [(r - wall_m, z) for r, z in outside_m]
    ends = np.linspace(0, math.tau, _SEGMENTS + 1)
    parts = [
        turned([*outside_m[n : n + 2], *inside_m[n : n + 2]], ends[k : k + 2])
        for n in range(len(outside_m) - 1)
        for k in range(_SEGMENTS)
    ]
    outline = [*outside_m, *inside_m[::-1], outside_m[0]]
    if closed:
        parts.append(turned([outside_m[0], (outside_m[0][0], wall_m)], ends[:-1]))
        outline = [(0, 0), *outside_m, *inside_m[:0:-1], (inside_m[0][0], wall_m), (0, wall_m)]
    return from_parts(kind, parts, trimesh.creation.revolve(outline, sections=28).triangles)


def _between(rng: np.random.Generator, low: float, high: float) -> float:
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def _sides(rng: np.random.Generator) -> Array:
    sides = [_between(rng, 0.018, 0.055), _between(rng, 0.03, 0.072), _between(rng, 0.04, 0.13)]
    return np.asarray(rng.permutation(sides))


def _bottle(rng: np.random.Generator) -> Shape:
    radius, height, neck = rng.uniform((0.015, 0.04, 0.25), (0.034, 0.1, 0.7))
    shoulder = height + radius * rng.uniform(0.2, 1.5)
    body = turned([(radius * rng.uniform(0.85, 1), 0), (radius, height), (radius * neck, shoulder)])
    cap = turned([(radius * neck, height), (radius * neck, shoulder + rng.uniform(0.008, 0.03))])
    return from_parts(
        "bottle",
        [
            part * (1, squash, 1)
            for squash in [min(rng.uniform(0.5, 1.5), 1)]
            for part in (body, cap)
        ],
    )


def _cup(rng: np.random.Generator) -> Shape:
    radius, height = rng.uniform((0.022, 0.04), (0.038, 0.09))
    outside = [(radius * rng.uniform(0.65, 1), 0), (radius, height)]
    cup = hollow("cup", outside, rng.uniform(0.002, 0.005), True)
    if rng.random() < 0.6:
        return cup
    handle = [block((0.028, 0.01, 0.006), (radius + 0.006, 0, z * height)) for z in (-0.25, 0.3)]
    handle.append(block((0.006, 0.01, 0.55 * height), (radius + 0.019, 0, 0.025 * height)))
    surface = np.concatenate([cup.triangles_m, *map(hull, handle)])
    return from_parts("cup", [*cup.parts_m, *handle], surface)


def _bowl(rng: np.random.Generator) -> Shape:
    radius, height = rng.uniform((0.028, 0.02), (0.037, 0.04))
    outside = [(0.5 * radius, 0), (0.85 * radius, 0.4 * height), (radius, height)]
    return hollow("bowl", outside, 0.003, True)


def _ring(rng: np.random.Generator) -> Shape:
    radius, height, wall = rng.uniform((0.022, 0.012, 0.004), (0.037, 0.04, 0.012))
    return hollow("ring", [(radius, 0), (radius, height)], wall, False)


def _bracket(rng: np.random.Generator) -> Shape:
    """An L, a T, a U or a cross."""
    length, arm, thick, high = rng.uniform((0.06, 0.03, 0.008, 0.012), (0.13, 0.07, 0.025, 0.035))
    places = ((1,), (0,), (-1, 1), (0.4,))[rng.integers(4)]
    shift = rng.choice((0, arm / 2, arm / 2))
    arms = [block((thick, arm, high), (p * (length - thick) / 2, shift, 0)) for p in places]
    return from_parts("bracket", [block((length, thick, high)), *arms])


def _limbs(rng: np.random.Generator) -> Shape:
    """Rounded pieces joined end to end or around a trunk, as toys, fruit and tools are."""
    parts, joint_m, chained = [], np.zeros(3), rng.random() < 0.5
    turn = np.eye(3)
    for _ in range(rng.integers(2, 5)):
        size_m = rng.uniform((0.014, 0.014, 0.04), (0.036, 0.036, 0.075))
        turn = turn @ rotation_matrix(np.append(rng.normal(0, 0.25 if chained else 1, 3), 1))
        piece = _rounded(size_m, *rng.uniform(2, 4, 2)) + (0, 0, 0.35 * size_m[2])
        parts.append(piece @ turn.T + joint_m)
        joint_m = joint_m + turn[:, 2] * size_m[2] * 0.6 * chained
    return from_parts("limbs", parts)


# Each makes an object that a gripper of 85 mm can span.
MAKERS: dict[str, Callable[[np.random.Generator], Shape]] = {
    "box": lambda rng: box(_sides(rng)),
    "cylinder": lambda rng: cylinder(_between(rng, 0.02, 0.07), _between(rng, 0.025, 0.13)),
    "sphere": lambda rng: sphere(rng.uniform(0.025, 0.07)),
    "rounded": lambda rng: from_parts(
        "rounded", [_rounded(_sides(rng), _between(rng, 2, 9), _between(rng, 2, 9))]
    ),
    "plate": lambda rng: box(rng.uniform((0.03, 0.05, 0.008), (0.07, 0.13, 0.016))),
    "stick": lambda rng: cylinder(rng.uniform(0.009, 0.018), rng.uniform(0.08, 0.17)),
    "bottle": _bottle,
    "cup": _cup,
    "bowl": _bowl,
    "ring": _ring,
    "bracket": _bracket,
    "limbs": _limbs,
}
