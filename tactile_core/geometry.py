"""Rotations in tf_transformations' conventions: x y z w, and roll, pitch, yaw about fixed axes."""

import math
from dataclasses import dataclass, field

import numpy as np

from tactile_core.arrays import Array

_CONJUGATE = np.array([-1, -1, -1, 1])


def quaternion_from_euler(roll_rad: float, pitch_rad: float, yaw_rad: float) -> Array:
    """Roll about x, then pitch about y, then yaw about z, all fixed axes."""
    sr, sp, sy = (math.sin(angle / 2) for angle in (roll_rad, pitch_rad, yaw_rad))
    cr, cp, cy = (math.cos(angle / 2) for angle in (roll_rad, pitch_rad, yaw_rad))
    x, y = sr * cp * cy - cr * sp * sy, cr * sp * cy + sr * cp * sy
    return np.array([x, y, cr * cp * sy - sr * sp * cy, cr * cp * cy + sr * sp * sy])


def quaternion_multiply(second: Array, first: Array) -> Array:
    """The rotation `first`, then `second`."""
    x, y, z, w = second
    return np.array([[w, -z, y, x], [z, w, -x, y], [-y, x, w, z], [-x, -y, -z, w]]) @ first


def rotation_matrix(quaternion: Array) -> Array:
    """The 3x3 matrix of a quaternion of any length but zero."""
    x, y, z, w = np.asarray(quaternion).tolist()
    k = 2 / (x * x + y * y + z * z + w * w)
    return np.array(
        [
            [1 - k * (y * y + z * z), k * (x * y - z * w), k * (x * z + y * w)],
            [k * (x * y + z * w), 1 - k * (x * x + z * z), k * (y * z - x * w)],
            [k * (x * z - y * w), k * (y * z + x * w), 1 - k * (x * x + y * y)],
        ]
    )


def quaternion_from_matrix(rotation: Array) -> Array:
    """The unit quaternion of a rotation matrix."""
    (a, b, c), (d, e, f), (g, h, i) = rotation.tolist()
    products = np.array(
        [
            [1 + a - e - i, b + d, c + g, h - f],
            [b + d, 1 - a + e - i, f + h, c - g],
            [c + g, f + h, 1 - a - e + i, d - b],
            [h - f, c - g, d - b, 1 + a + e + i],
        ]
    )
    best = products[products.diagonal().argmax()]  # any row will do but one near zero
    return np.asarray(best / math.copysign(math.hypot(*best), best[3]))


def quaternion_from_rotvec(rotvec_rad: Array) -> Array:
    """The turn about a vector by its length."""
    angle_rad = math.hypot(*rotvec_rad)
    return np.append(
        rotvec_rad * (math.sin(angle_rad / 2) / angle_rad if angle_rad else 0),
        math.cos(angle_rad / 2),
    )


def rotvec_between(start: Array, end: Array) -> Array:
    """The shortest turn, about the parent frame's axes, from one unit quaternion to another."""
    turn = quaternion_multiply(end, start * _CONJUGATE)
    sine = math.hypot(*turn[:3])
    angle_rad = 2 * math.atan2(sine, abs(turn[3]))
    return turn[:3] * math.copysign(angle_rad / sine if sine else 0, turn[3])


def limited(vector: Array, length: float) -> Array:
    """The vector, shortened to `length` if it is longer."""
    size = math.hypot(*vector)
    return vector * (length / size) if size > length else vector


@dataclass(frozen=True)
class Pose:
    """A child frame in its parent: `parent_from_child`."""

    position_m: Array = field(default_factory=lambda: np.zeros(3))
    quaternion: Array = field(default_factory=lambda: np.array([0.0, 0.0, 0.0, 1.0]))

    @property
    def rotation(self) -> Array:
        """The 3x3 matrix that takes the child's axes to the parent's."""
        return rotation_matrix(self.quaternion)

    def __matmul__(self, child: "Pose") -> "Pose":
        position_m = self.position_m + self.rotation @ child.position_m
        return Pose(position_m, quaternion_multiply(self.quaternion, child.quaternion))

    def apply(self, points_m: Array) -> Array:
        """Points of the child frame in the parent's."""
        return np.asarray(points_m @ self.rotation.T + self.position_m)

    def inverse(self) -> "Pose":
        """The parent in the child frame."""
        return Pose(-self.rotation.T @ self.position_m, self.quaternion * _CONJUGATE)

    def moved(self, travel_m: Array, turn_rad: Array) -> "Pose":
        """After a shift, and a turn about its own origin, both in the parent's axes."""
        quaternion = quaternion_multiply(quaternion_from_rotvec(turn_rad), self.quaternion)
        return Pose(self.position_m + travel_m, quaternion / math.hypot(*quaternion))

    def motion_to(self, other: "Pose") -> tuple[Array, Array]:
        """The arguments of `moved` that give `other`."""
        return other.position_m - self.position_m, rotvec_between(self.quaternion, other.quaternion)

    def within(self, anchor: "Pose", distance_m: float, angle_rad: float) -> "Pose":
        """The nearest pose that is no further than that from `anchor`."""
        travel_m, turn_rad = anchor.motion_to(self)
        return anchor.moved(limited(travel_m, distance_m), limited(turn_rad, angle_rad))
