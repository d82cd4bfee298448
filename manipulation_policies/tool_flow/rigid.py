"""The rigid motion that is nearest to a flow."""

import numpy as np

from tactile_core.arrays import Array

# A slight pull towards no turn settles what collinear points leave open.
_PULL = 1e-9


def nearest_rotation(covariance: Array) -> tuple[Array, Array, Array]:
    """U, S and V' of (..., 3, 3) matrices, with signs such that U V' is never a reflection."""
    size = np.linalg.norm(covariance, axis=(-2, -1), keepdims=True)
    left, values, right = np.linalg.svd(covariance + (_PULL * size + 1e-30) * np.eye(3))
    sign = np.sign(np.linalg.det(left @ right))
    left[..., 2] *= sign[..., None]
    values[..., 2] *= sign
    return left, values, right


def rigid_fit(points_m: Array, flow_m: Array) -> tuple[Array, Array]:
    """R and t for which R p + t is nearest to p + flow, over Nx3 points."""
    middle_m, shift_m = points_m.mean(0), flow_m.mean(0)
    centred_m = points_m - middle_m
    left, _, right = nearest_rotation((centred_m + flow_m - shift_m).T @ centred_m)
    rotation = left @ right
    return rotation, middle_m + shift_m - rotation @ middle_m
