"""The Ferrari-Canny quality of two soft-finger contacts."""

import math

import numpy as np
from numba import njit

from tactile_core.arrays import Array

PATCH_RADIUS_M = 0.006  # a finger resists twisting up to friction x force x this
TORQUE_ARM_M = 0.05  # torques are divided by this, to compare them with forces

_rng = np.random.default_rng(0)
_STARTS = np.concatenate([np.eye(6), -np.eye(6), _rng.normal(size=(20, 6))])
_NUDGES = _rng.normal(size=(160, 6)) * np.geomspace(0.4, 0.02, 160)[:, None]


@njit(cache=True, fastmath=True, error_model="numpy")
def _support(way: Array, half_span_m: float, normals: Array, friction: float) -> float:
    """The most that a unit of finger force can push along a direction of wrench space."""
    most, arm = -1.0, half_span_m / TORQUE_ARM_M
    for side in range(2):
        x = arm if side else -arm
        nx, ny, nz = normals[side, 0], normals[side, 1], normals[side, 2]
        vx, vy, vz = way[0], way[1] + way[5] * x, way[2] - way[4] * x
        along = nx * vx + ny * vy + nz * vz
        sliding = math.sqrt(max(vx * vx + vy * vy + vz * vz - along * along, 0.0))
        twisting = abs(nx * way[3] + ny * way[4] + nz * way[5]) * PATCH_RADIUS_M / TORQUE_ARM_M
        most = max(most, along + friction * max(sliding, twisting))
    length = 0.0
    for k in range(6):
        length += way[k] * way[k]
    return most / math.sqrt(length)


@njit(cache=True, fastmath=True, error_model="numpy")
def ferrari_canny(span_m: float, normals: Array, friction: float) -> float:
    """The largest wrench that the grasp resists in every direction, per unit of finger force.

    The contacts lie at -span/2 and +span/2 on x, and `normals` point into the object. The radius
    of the wrench hull is the least of its support function, which a local search finds a hundred
    times sooner than building the hull does.
    """
    if min(normals[0, 0], -normals[1, 0]) * math.sqrt(1 + friction * friction) <= 1:
        return 0.0  # the line between the contacts leaves a friction cone
    best, least, way = np.empty(6), 1e9, np.empty(6)
    for start in _STARTS:
        value = _support(start, span_m / 2, normals, friction)
        if value < least:
            least = value
            best[:] = start / math.sqrt((start * start).sum())
    for nudge in _NUDGES:
        for k in range(6):
            way[k] = best[k] + nudge[k]
        value = _support(way, span_m / 2, normals, friction)
        if value < least:
            least = value
            best[:] = way
    return max(least, 0.0)
