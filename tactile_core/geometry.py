"""Rotations in tf_transformations' conventions: x y z w, and roll, pitch, yaw about fixed axes."""

import math

import numpy as np

from tactile_core.arrays import Array


def quaternion_from_euler(roll_rad: float, pitch_rad: float, yaw_rad: float) -> Array:
    """Roll about x, then pitch about y, then yaw about z, all fixed axes."""
    roll, pitch, yaw = (
        np.append(axis * math.sin(angle / 2), math.cos(angle / 2))
        for axis, angle in zip(np.eye(3), (roll_rad, pitch_rad, yaw_rad), strict=True)
    )
    return quaternion_multiply(yaw, quaternion_multiply(pitch, roll))


def quaternion_multiply(second: Array, first: Array) -> Array:
    """The rotation `first`, then `second`."""
    x, y, z, w = second
    return np.array([[w, -z, y, x], [z, w, -x, y], [-y, x, w, z], [-x, -y, -z, w]]) @ first
