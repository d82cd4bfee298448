"""The Ferrari-Canny quality of two soft-finger contacts."""

import math

import numpy as np
from numba import njit

from tactile_core.arrays import Array

PATCH_RADIUS_M = 0.006  # a finger resists twisting up to friction x force x this
TORQUE_ARM_M = 0.05  # torques are divided by this, to compare them with forces

_STARTS = np.random.default_rng(0).normal(size=(12, 6))
_SOFTNESS = np.geomspace(0.06, 0.0008, 150)


@njit(cache=True, fastmath=True, error_model="numpy")
def _descend(way: Array, arm: float, normals: Array, friction: float) -> float:
    """The least support found by sliding a direction of wrench space downhill over the sphere.

    The support is the most that a unit of finger force can push that way: the greatest of each
    finger's sliding and twisting. A soft maximum of the four has a gradient to follow.
    """
    least, pushes, slopes, speed = 1e9, np.empty(4), np.zeros((4, 6)), np.zeros(6)
    twist = friction * PATCH_RADIUS_M / TORQUE_ARM_M
    for softness in _SOFTNESS:
        length = math.sqrt(np.dot(way, way))
        for k in range(6):
            way[k] /= length
        for side in range(2):
            x = arm * (2 * side - 1)
            nx = normals[side, 0]
            ny = normals[side, 1]
            nz = normals[side, 2]
            vx, vy, vz = way[0], way[1] + way[5] * x, way[2] - way[4] * x
            along, about = nx * vx + ny * vy + nz * vz, nx * way[3] + ny * way[4] + nz * way[5]
            sliding = math.sqrt(max(vx * vx + vy * vy + vz * vz - along * along, 0.0))
            pushes[2 * side] = along + friction * sliding
            pushes[2 * side + 1] = along + twist * abs(about)
            for row, lean, spin in (
                (2 * side, friction / (sliding + softness), 0.0),
                (2 * side + 1, 0.0, twist * about / (abs(about) + softness)),
            ):
                fx = nx + lean * (vx - along * nx)
                fy = ny + lean * (vy - along * ny)
                fz = nz + lean * (vz - along * nz)
                slopes[row, 0], slopes[row, 1], slopes[row, 2] = fx, fy, fz
                slopes[row, 3] = spin * nx
                slopes[row, 4] = spin * ny - x * fz
                slopes[row, 5] = spin * nz + x * fy
        most, total = pushes.max(), 0.0
        least = min(least, most)
        for row in range(4):
            pushes[row] = math.exp((pushes[row] - most) / softness)
            total += pushes[row]
        for k in range(6):
            slope = -most * way[k]
            for row in range(4):
                slope += pushes[row] / total * slopes[row, k]
            speed[k] = 0.93 * speed[k] - 1.2 * softness * slope
            way[k] += speed[k]
    return least


@njit(cache=True, fastmath=True, error_model="numpy")
def ferrari_canny(span_m: float, normals: Array, friction: float) -> float:
    """The largest wrench that the grasp resists in every direction, per unit of finger force.

    The contacts lie at -span/2 and +span/2 on x, and `normals` point into the object. The radius
    of the wrench hull is the least of its support function, which is found without building it.
    """
    if min(normals[0, 0], -normals[1, 0]) * math.sqrt(1 + friction * friction) <= 1:
        return 0.0  # the line between the contacts leaves a friction cone
    least = 1e9
    for start in _STARTS:
        least = min(least, _descend(start.copy(), span_m / 2 / TORQUE_ARM_M, normals, friction))
    return max(least, 0.0)
