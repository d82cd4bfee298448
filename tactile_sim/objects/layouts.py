"""Where objects start, before physics settles them."""

import math
from dataclasses import dataclass

import numpy as np

from tactile_core.arrays import Array
from tactile_core.geometry import Pose, quaternion_from_euler, quaternion_multiply
from tactile_sim.objects.catalogue import Catalogue
from tactile_sim.objects.furniture import Bin
from tactile_sim.objects.shapes import Shape

LAYOUTS = ("heap", "scatter", "stack", "pack", "cross")
_GRID_M = 0.005
_HALF_CELLS = 130


@dataclass(frozen=True)
class Layout:
    """Objects in the world, whose z = 0 is the table or the bin's floor."""

    shapes: list[Shape]
    poses: list[Pose]
    container: Bin | None


def arrange(
    rng: np.random.Generator,
    catalogue: Catalogue,
    layout: str,
    count: int,
    in_bin: bool,
    scale: float = 1.0,
) -> Layout:
    """Draw objects, enlarged by up to `scale`, and lay them out."""
    shapes: list[Shape] = []
    repeats = layout == "pack" and rng.random() < 0.3
    for _ in range(count):
        if shapes and repeats and rng.random() < 0.6:
            shapes.append(shapes[-1])
        else:
            shape = catalogue.draw(rng)
            factor = rng.uniform((1 + scale) / 2 - 0.25 * (scale - 1), scale)
            shapes.append(shape.scaled(min(factor, max(0.33 / shape.size_m.max(), 1))))
    if layout in ("stack", "cross"):
        shapes.sort(key=lambda shape: -shape.size_m.prod() * rng.uniform(0.3, 1))
    return lay_out(rng, shapes, layout, in_bin)


def lay_out(rng: np.random.Generator, shapes: list[Shape], layout: str, in_bin: bool) -> Layout:
    """Lower objects one by one onto those before them."""
    area_m2 = sum(np.sort(shape.size_m)[1:].prod() for shape in shapes)
    spread = {"heap": 0.33, "scatter": 0.9, "stack": 0.4, "pack": 0.6, "cross": 0.4}[layout]
    half_m = min(spread * math.sqrt(area_m2) + 0.01, 0.35)
    tops_m = np.zeros((2 * _HALF_CELLS,) * 2)
    poses = [_lower(rng, shape, layout, half_m, tops_m) for shape in shapes]
    used_m = np.abs(np.argwhere(tops_m > 0) - _HALF_CELLS).max(initial=0) * _GRID_M
    container = Bin.random(rng, max(used_m + 0.01, 0.15)) if in_bin else None
    return Layout(shapes, poses, container)


def _orientation(rng: np.random.Generator, shape: Shape, layout: str) -> Array:
    if layout == "heap" or shape.kind in ("mesh", "limbs"):
        turn = rng.normal(size=4)
        return np.asarray(turn / np.linalg.norm(turn))
    tall = shape.size_m[2] > 4 * shape.size_m[:2].min()
    lying = rng.random() < (0.8 if tall else 0.15) and shape.kind not in ("bowl", "ring")
    roll_rad = math.pi / 2 if lying else math.pi * (rng.random() < 0.1 and shape.kind != "bottle")
    square = layout == "pack" or (layout in ("stack", "cross") and rng.random() < 0.4)
    yaw_rad = rng.integers(4) * math.pi / 2 + rng.normal(0, 0.04 if square else 3)
    return quaternion_multiply(
        quaternion_from_euler(0, 0, yaw_rad), quaternion_from_euler(roll_rad, 0, 0)
    )


def _lower(
    rng: np.random.Generator, shape: Shape, layout: str, half_m: float, tops_m: Array
) -> Pose:
    """Choose among random places, and raise `tops_m` by the object's bounding box there."""
    quaternion = _orientation(rng, shape, layout)
    points_m = Pose(np.zeros(3), quaternion).apply(shape.triangles_m.reshape(-1, 3))
    low_m, high_m = points_m.min(0), points_m.max(0)
    cells = np.maximum(np.round((high_m - low_m)[:2] / _GRID_M + 0.3), 1).astype(int)
    tries = {"heap": 3, "scatter": 30, "stack": 12, "pack": 250, "cross": 150}[layout]
    centres_m = rng.uniform(-half_m, half_m, (tries, 2))
    corners = np.clip(np.round(centres_m / _GRID_M) + _HALF_CELLS - cells // 2, 0, None).astype(int)
    under = [tops_m[x : x + cells[0], y : y + cells[1]] for x, y in corners]
    rests_m = np.array([patch.max() for patch in under])
    cost = rests_m.copy()
    if layout == "pack":
        cost += 0.05 * np.abs(centres_m).max(1)
    elif layout == "cross":  # on the middle of the others, or close before them: it hides a part
        cost = np.linalg.norm(centres_m, axis=1) + rests_m * rng.choice((0, 20))
    elif layout == "stack" and rng.random() < 0.6:  # on top of something, where it is well borne
        cost = np.array([np.mean(p < p.max() - 0.002) + (not 0 < p.max() < 0.2) for p in under])
    best = cost.argmin()
    under[best][:] = rests_m[best] + high_m[2] - low_m[2]
    centre_m = (corners[best] + cells / 2 - _HALF_CELLS) * _GRID_M - (low_m + high_m)[:2] / 2
    return Pose(np.append(centre_m, rests_m[best] - low_m[2] + 0.0005), quaternion)
