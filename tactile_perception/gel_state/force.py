"""Force as a linear function of what the gel shows, fitted to a force/torque sensor."""

from dataclasses import dataclass

import cv2
import numpy as np

from tactile_core.arrays import Array
from tactile_perception.gel_state.shear import ShearField

TERMS = 9
_RIDGE = 1e-4


@dataclass(frozen=True)
class Force:
    """As the force/torque sensor of the calibration would report it, less its zero."""

    force_n: tuple[float, float, float]
    frame_id: str  # that sensor's frame


def force_terms(change: Array, near: Array, area_m2: float, shear: ShearField | None) -> Array:
    """Measures of how hard the gel is pressed and dragged, all zero without contact."""
    area = area_m2 * 1e6
    shading, energy = (
        cv2.norm(change, kind, near) / near.size for kind in (cv2.NORM_L1, cv2.NORM_L2SQR)
    )
    drag = shear.displacement_m.mean(0) * 1e3 if shear and len(shear.found) else np.zeros(2)
    return np.array(
        [area, area**1.5, shading, shading * area**0.5, energy, *drag, *(drag * area**0.5)]
    )


def fit_force(terms: Array, forces_n: Array) -> Array:
    """The 3xTERMS map from Nx`force_terms` to Nx3 forces."""
    normal = terms.T @ terms
    penalty = np.diag(np.diag(normal) * _RIDGE + 1e-12)
    return np.linalg.solve(normal + penalty, terms.T @ forces_n).T
