"""Pegs, and the boxes that they fit, as convex parts."""

import math

import numpy as np

from tactile_core.arrays import Array
from tactile_core.insertion import HOLE_DEPTH_M
from tactile_sim.objects.shapes import block

BOX_HALF_M, BOX_HEIGHT_M = 0.06, 0.05


def _polygon(sides: int, radius_m: float) -> Array:
    return np.asarray(radius_m * np.exp(1j * (np.arange(sides) + 0.5) * math.tau / sides))


# Corners as x + iy, anticlockwise about a point well inside.
OUTLINES_M = {
    "round": _polygon(24, 0.015),
    "square": _polygon(4, 0.019),
    "triangle": _polygon(3, 0.021),
    "semicircle": 0.018 * np.exp(1j * np.linspace(-math.pi / 2, math.pi / 2, 13)) - 0.0076,
    "hexagon": _polygon(6, 0.016),
}
TRAINED = ("round", "triangle", "semicircle")  # as in the paper, the others test transfer


def outline_of(shape: str, rng: np.random.Generator) -> Array:
    """A named outline, or for `random` an uneven one that never has four or six sides."""
    if shape != "random":
        return OUTLINES_M[shape]
    sides = rng.choice((3, 5, 5, 7, 8, 12))
    corners = np.exp(
        1j
        * (np.arange(sides) + rng.uniform(-0.2, 0.2, sides) + rng.choice((0, 0.5, rng.random())))
        * math.tau
        / sides
    )
    return np.asarray(
        corners.real * rng.uniform(0.012, 0.02) + 1j * corners.imag * rng.uniform(0.012, 0.02)
    )


def prism(outline_m: Array, low_m: float, high_m: float) -> Array:
    """The corners of an outline at two heights."""
    return np.array([(point.real, point.imag, z) for point in outline_m for z in (low_m, high_m)])


def box_parts_m(outline_m: Array, clearance_m: float) -> list[Array]:
    """Wedges around the hole, then its floor; the hole's mouth is the origin.

    The hole is wider than the peg by `clearance_m`: half of that on each side.
    """
    edges = np.roll(outline_m, -1) - outline_m
    outward = -1j * edges / np.abs(edges)
    mitres = outward + np.roll(outward, 1)
    hole_m = outline_m + clearance_m * mitres / np.abs(mitres) ** 2
    rim_m = hole_m * BOX_HALF_M / np.maximum(np.abs(hole_m.real), np.abs(hole_m.imag))
    parts = []
    for here, after in zip(range(-1, len(hole_m) - 1), range(len(hole_m)), strict=True):
        corners_m = _polygon(4, BOX_HALF_M * math.sqrt(2))
        between = (np.angle(corners_m / rim_m[here]) > 1e-6) & (
            np.angle(rim_m[after] / corners_m) > 1e-6
        )
        wedge_m = np.concatenate([hole_m[[here, after]], rim_m[[here, after]], corners_m[between]])
        parts.append(prism(wedge_m, -HOLE_DEPTH_M, 0))
    floor_m = BOX_HEIGHT_M + 0.02 - HOLE_DEPTH_M  # it reaches into the table, whose height varies
    return [
        *parts,
        block((2 * BOX_HALF_M, 2 * BOX_HALF_M, floor_m), (0, 0, -HOLE_DEPTH_M - floor_m / 2)),
    ]
