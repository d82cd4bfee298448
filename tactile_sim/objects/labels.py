"""Robust quality of every top-down grasp at chosen places of a settled world."""

import math
from collections.abc import Sequence

import cv2
import numpy as np
from numba import njit

from tactile_core.arrays import Array
from tactile_core.jaws import ANGLES_RAD, CELL_M, REACHES_M, Gripper, heights_at, place_jaws
from tactile_sim.objects.quality import PATCH_RADIUS_M, ferrari_canny
from tactile_sim.objects.world import GRIP_FORCE_N

LABEL_GRIPPER = Gripper(max_width_m=0.1)
_SAMPLES = 12
# Deviations of the gripper's x, y, z (m) and turn (rad), the friction, and the log of the mass.
_SPREAD = np.array([0.002, 0.003, 0.002, 0.05, 0.1, 0.3])
_FRICTION = 0.5
_LEAST_EPSILON = 0.01
_WELL_INSIDE = 0.62  # of the friction cone, where the quality is above that
_LOAD_N_PER_KG = 25.0  # gravity and the robot's own acceleration
_POINT_SPACING_M = 0.0023
_PAD_GIVE_M = 0.002
_OFF_CENTRE_M = 0.008  # beyond this, the first finger drags the object along
_HALF_CELLS = 160


def surface_points(bodies: Sequence[Array], rng: np.random.Generator) -> Array:
    """Rows of x, y, z, the outward normal, and the body's index."""
    triangles = np.concatenate(bodies)
    owners = np.repeat(np.arange(len(bodies)), [len(body) for body in bodies])
    sides = triangles[:, 1:] - triangles[:, :1]
    normals = np.cross(sides[:, 0], sides[:, 1])
    areas = np.linalg.norm(normals, axis=1) / 2
    counts = (areas / _POINT_SPACING_M**2 + rng.random(len(areas))).astype(int)
    face = np.repeat(np.arange(len(areas)), counts)
    weights = rng.random((len(face), 2))
    weights = np.where(weights.sum(1, keepdims=True) > 1, 1 - weights, weights)
    points = triangles[face, 0] + np.einsum("nk,nkd->nd", weights, sides[face])
    unit = normals[face] / (2 * areas[face, None])
    return np.column_stack([points, unit, owners[face]]).astype(np.float32)


def label_grasps(
    objects: Sequence[Array],
    walls: Sequence[Array],
    loads: Array,
    count: int,
    rng: np.random.Generator,
) -> tuple[Array, Array]:
    """Up to `count` places (x, y in m) on and beside the objects, and the qualities there.

    A quality, one for each angle and reach, is the share of random errors in pose, friction and
    mass under which the jaws come down freely, close on one object in force closure, and bear it.
    """
    points = surface_points([*objects, *walls], rng)
    cells = np.clip(np.round(points[:, :2] / CELL_M).astype(int) + _HALF_CELLS, 0, 2 * _HALF_CELLS)
    heights_m = np.zeros((2 * _HALF_CELLS + 1,) * 2, np.float32)
    np.maximum.at(heights_m, (cells[:, 1], cells[:, 0]), points[:, 2])
    own = points[:, 6] < len(objects)
    covered = np.zeros(heights_m.shape, np.uint8)
    covered[cells[own, 1], cells[own, 0]] = 1
    square = np.ones((3, 3), np.uint8)
    places = np.argwhere(cv2.dilate(covered, square))[:, ::-1]
    places = places[rng.permutation(len(places))[:count]]
    tops_m = np.repeat(heights_at(cv2.dilate(heights_m, square), places), len(REACHES_M))
    repeated, reaches_m = np.repeat(places, len(REACHES_M), 0), np.tile(REACHES_M, len(places))
    jaws = np.empty((len(places), len(ANGLES_RAD), len(REACHES_M), 2))
    for index, angle_rad in enumerate(ANGLES_RAD):
        found = place_jaws(heights_m, repeated, angle_rad, tops_m, reaches_m, LABEL_GRIPPER)
        jaws[:, index] = np.stack([found.width_m * found.fits, found.tip_m], 1).reshape(
            -1, len(REACHES_M), 2
        )
    places_m = (places - _HALF_CELLS) * CELL_M
    errors = rng.normal(size=(len(places), _SAMPLES, 6)) * _SPREAD
    finger_m = (LABEL_GRIPPER.finger_width_m, LABEL_GRIPPER.finger_thickness_m)
    burdened = _with_burdens(loads, points[own], cells[own])
    errors[:, 0] = 0
    points = points[points[:, 5] > -0.8]  # no finger meets an underside
    points = points[points[:, 0].argsort()]
    return places_m, _qualities(points, burdened, places_m, jaws, errors, *finger_m)


def _with_burdens(loads: Array, points: Array, cells: Array) -> Array:
    """An object that lies under others has to lift its share of them too."""
    tops_m = np.zeros((len(loads), (2 * _HALF_CELLS + 1) ** 2), np.float32)
    flat = cells[:, 1] * (2 * _HALF_CELLS + 1) + cells[:, 0]
    np.maximum.at(tops_m, (points[:, 6].astype(int), flat), points[:, 2])
    tops_m = tops_m[:, tops_m.any(0)]
    over = ((tops_m[None] > tops_m[:, None]) & (tops_m[:, None] > 0)).sum(2)
    shares = np.minimum(4 * over / np.maximum((tops_m > 0).sum(1), 1), 1)
    return np.column_stack([loads[:, :3], loads[:, 3] + 3 * shares @ loads[:, 3]])


@njit(cache=True, fastmath=True, error_model="numpy")
def _qualities(
    points: Array,
    loads: Array,
    places_m: Array,
    jaws: Array,
    errors: Array,
    wide_m: float,
    thick_m: float,
) -> Array:
    qualities = np.zeros(jaws.shape[:3], np.float32)
    near, slab = np.empty_like(points), np.empty_like(points)
    xs = points[:, 0].copy()  # sorted
    for place in range(len(places_m)):
        x, y = places_m[place]
        lowest_m, count = jaws[place, :, :, 1].min() - 0.006, 0
        for n in range(np.searchsorted(xs, x - 0.065), np.searchsorted(xs, x + 0.065)):
            if (
                points[n, 2] > lowest_m
                and (points[n, 0] - x) ** 2 + (points[n, 1] - y) ** 2 < 0.065**2
            ):
                for k in range(7):
                    near[count, k] = points[n, k]
                count += 1
        for turn in range(len(ANGLES_RAD)):
            reach_m = jaws[place, turn, :, 0].max() / 2
            if reach_m == 0:
                continue
            cos, sin, size = math.cos(ANGLES_RAD[turn]), math.sin(ANGLES_RAD[turn]), 0
            for n in range(count):
                dx, dy = near[n, 0] - x, near[n, 1] - y
                u, v = dx * cos + dy * sin, dy * cos - dx * sin
                if abs(v) < wide_m / 2 + 0.007 and abs(u) < reach_m + thick_m + 0.005:
                    slab[size, 0], slab[size, 1], slab[size, 2] = u, v, near[n, 2]
                    slab[size, 3] = near[n, 3] * cos + near[n, 4] * sin
                    slab[size, 4] = near[n, 4] * cos - near[n, 3] * sin
                    slab[size, 5], slab[size, 6] = near[n, 5], near[n, 6]
                    size += 1
            levers_m = (loads[:, 1] - y) * cos - (loads[:, 0] - x) * sin
            for level in range(jaws.shape[2]):
                width_m, tip_m = jaws[place, turn, level]
                held = 0
                for sample in range(_SAMPLES if width_m else 0):
                    error = errors[place, sample]
                    held += _holds(
                        slab[:size], width_m, tip_m, error, levers_m, loads, wide_m, thick_m
                    )
                    if sample == 2 and not held:
                        break
                qualities[place, turn, level] = held / _SAMPLES
    return qualities


@njit(cache=True, fastmath=True, error_model="numpy")
def _holds(
    slab: Array,
    width_m: float,
    tip_m: float,
    error: Array,
    levers_m: Array,
    loads: Array,
    wide_m: float,
    thick_m: float,
) -> bool:
    """One trial, on points in the grasp's frame, whose x is the closing axis."""
    left_m, right_m, left, right = 1.0, -1.0, -1, -1
    tip_m = max(tip_m + error[2], 0.001)
    for n in range(len(slab)):
        if slab[n, 2] > tip_m and abs(slab[n, 1] - error[1] - error[3] * slab[n, 0]) < wide_m / 2:
            u = slab[n, 0] - error[0] + error[3] * slab[n, 1]
            if abs(u) < width_m / 2:
                if u < left_m:
                    left_m, left = u, int(slab[n, 6])
                if u > right_m:
                    right_m, right = u, int(slab[n, 6])
            elif abs(u) < width_m / 2 + thick_m:
                return False  # a finger lands on something
    if left != right or not 0 <= left < len(loads) or abs(left_m + right_m) > 2 * _OFF_CENTRE_M:
        return False
    normals = np.zeros((2, 3))
    for n in range(len(slab)):
        if slab[n, 2] > tip_m and abs(slab[n, 1] - error[1] - error[3] * slab[n, 0]) < wide_m / 2:
            u = slab[n, 0] - error[0] + error[3] * slab[n, 1]
            side = int(slab[n, 3] > 0)
            pressed_m = _PAD_GIVE_M - abs(u - (right_m if side else left_m))
            if pressed_m > 0 and abs(slab[n, 3]) > 0.2:
                normals[side, 0] -= pressed_m * (slab[n, 3] + error[3] * slab[n, 4])
                normals[side, 1] -= pressed_m * (slab[n, 4] - error[3] * slab[n, 3])
                normals[side, 2] -= pressed_m * slab[n, 5]
    for side in range(2):
        length = math.sqrt(normals[side, 0] ** 2 + normals[side, 1] ** 2 + normals[side, 2] ** 2)
        if length < _PAD_GIVE_M:  # it only grazes the object
            return False
        normals[side] /= length
    friction = max(_FRICTION + error[4], 0.1)
    # Faces that slope inwards towards the top squeeze the object out of the jaws.
    grip_n = GRIP_FORCE_N * (2 * friction + normals[0, 2] + normals[1, 2])
    load_n = loads[left, 3] * math.exp(error[5]) * _LOAD_N_PER_KG
    if load_n * math.hypot(1, (levers_m[left] - error[1]) / PATCH_RADIUS_M) > grip_n:
        return False
    if min(normals[0, 0], -normals[1, 0]) * math.hypot(1, _WELL_INSIDE * friction) > 1:
        return True  # no need for the search
    return ferrari_canny(max(right_m - left_m, 0.01), normals, friction) > _LEAST_EPSILON
