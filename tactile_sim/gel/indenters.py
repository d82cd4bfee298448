"""The things pressed into a gel, as height maps."""

from dataclasses import dataclass

import cv2
import numpy as np

from tactile_core.arrays import Array
from tactile_sim.gel.fields import blur, log_uniform, pixel_grid
from tactile_sim.noise import smooth_noise

FAR_M = 0.01  # higher than any gel is thick
_SIDE_PX = 256
_SIZE_PX = (_SIDE_PX, _SIDE_PX)


@dataclass(frozen=True)
class Indenter:
    """A rigid surface facing the gel. The middle of the map is the object's origin."""

    height_m: Array  # float32 HxW, above the surface's lowest point
    m_per_px: float

    def seen_from_gel(
        self, pose: tuple[float, float, float], size_px: tuple[int, int], m_per_px: float
    ) -> Array:
        """Heights over each gel pixel. `pose` is x_m, y_m, angle_rad from the image's centre."""
        x_m, y_m, angle_rad = pose
        centre = (np.array(self.height_m.shape[::-1]) - 1) / 2
        move = cv2.getRotationMatrix2D(
            tuple(centre), -np.degrees(angle_rad), self.m_per_px / m_per_px
        )
        move[:, 2] += (np.array(size_px) - 1) / 2 - centre + np.array([x_m, y_m]) / m_per_px
        return cv2.warpAffine(self.height_m, move, size_px, borderValue=(FAR_M,))

    def textured(self, rng: np.random.Generator, relief_m: float, grain_m: float) -> "Indenter":
        """The same shape with random bumps."""
        size_px = (self.height_m.shape[1], self.height_m.shape[0])
        bumps = smooth_noise(rng, size_px, max(grain_m / self.m_per_px, 1.5))
        return Indenter(self.height_m + np.float32(relief_m) * bumps, self.m_per_px)


def _plane(side_m: float) -> tuple[Array, Array, float]:
    m_per_px = side_m / _SIDE_PX
    x, y = ((axis - (_SIDE_PX - 1) / 2) * np.float32(m_per_px) for axis in pixel_grid(_SIZE_PX))
    return x, y, m_per_px


def _round_profile(distance_m: Array, radius_m: float) -> Array:
    rise_m = radius_m - np.sqrt(np.maximum(radius_m**2 - distance_m**2, 0))
    return np.asarray(rise_m + 8 * np.maximum(distance_m - radius_m, 0), np.float32)


def ball(radius_m: float, stretch: float = 1.0) -> Indenter:
    """A sphere, or an ellipsoid `stretch` times as long in x."""
    x, y, m_per_px = _plane(min(2.6 * radius_m * stretch, 0.045))
    return Indenter(_round_profile(np.hypot(x / stretch, y), radius_m), m_per_px)


def rod(radius_m: float, length_m: float) -> Indenter:
    """A cylinder with round ends, lying along x."""
    x, y, m_per_px = _plane(min(length_m + 2.6 * radius_m, 0.05))
    distance_m = np.hypot(np.maximum(np.abs(x) - length_m / 2, 0), y)
    return Indenter(_round_profile(distance_m, radius_m), m_per_px)


def from_mesh(vertices_m: Array, faces: Array, side_m: float = 0.03) -> Indenter:
    """A triangle mesh as seen from below (from -z), over a square around its lowest point."""
    m_per_px = side_m / _SIDE_PX
    vertices = np.asarray(vertices_m, float)
    lowest = vertices[vertices[:, 2] <= vertices[:, 2].min() + 1e-9].mean(0)
    corners = ((vertices - lowest) / m_per_px + ((_SIDE_PX - 1) / 2, (_SIDE_PX - 1) / 2, 0))[faces]
    low, high = np.ceil(corners.min(1)).clip(0), (np.floor(corners.max(1)) + 1).clip(None, _SIDE_PX)
    seen = (low[:, :2] < high[:, :2]).all(1) & (low[:, 2] * m_per_px < FAR_M)
    height_m = np.full(_SIZE_PX, FAR_M, np.float32)
    for triangle, (left, top, _), (right, bottom, _) in zip(
        corners[seen], low[seen].astype(int), high[seen].astype(int), strict=True
    ):
        plane = np.vstack([triangle[:, :2].T, np.ones(3)])
        if abs(np.linalg.det(plane)) > 1e-9:
            y, x = np.mgrid[top:bottom, left:right]
            shares = np.dstack([x, y, np.ones_like(x)]) @ np.linalg.inv(plane).T
            here_m = np.where((shares > -1e-6).all(2), shares @ triangle[:, 2] * m_per_px, FAR_M)
            height_m[y, x] = np.minimum(height_m[y, x], here_m)
    return Indenter(height_m, m_per_px)


def _outline(rng: np.random.Generator) -> Array:
    """A polygon, a disc or a ring, filled with 1."""
    inside = np.zeros(_SIZE_PX, np.uint8)
    middle = _SIDE_PX // 2
    if rng.random() < 0.3:
        cv2.circle(inside, (middle, middle), 80, (1,), int(rng.choice([-1, -1, 25, 45])))
        return inside
    count = rng.integers(3, 7)
    angles = (np.arange(count) + rng.uniform(-0.25, 0.25, count)) * 2 * np.pi / count
    corners = np.c_[np.cos(angles), np.sin(angles) * rng.uniform(0.35, 1)] * 95 + middle
    return cv2.fillPoly(inside, [corners.astype(np.int32)], (1,))


def _flat_face(rng: np.random.Generator) -> Indenter:
    x, y, m_per_px = _plane(log_uniform(rng, 0.004, 0.045))
    outside_m = cv2.distanceTransform(1 - _outline(rng), cv2.DIST_L2, 3) * m_per_px
    tilt = rng.normal(0, rng.choice([0.005, 0.04, 0.1]), 2).astype(np.float32)
    wall_m = blur(outside_m, 1.0) * log_uniform(rng, 0.5, 5)
    return Indenter(wall_m + tilt[0] * x + tilt[1] * y, m_per_px)


def _wedge(rng: np.random.Generator) -> Indenter:
    """An edge or a corner, with a different slope on each face."""
    x, y, m_per_px = _plane(0.04)
    faces = [y * log_uniform(rng, 0.04, 1.5), -y * log_uniform(rng, 0.3, 2)]
    faces += [side * x * log_uniform(rng, 0.01, 1) for side in (1, -1)]
    return Indenter(blur(np.maximum.reduce(faces), 1.0), m_per_px)


def random_indenter(rng: np.random.Generator) -> Indenter:
    """A ball, rod, face, edge or lumpy thing; smooth, rough or ribbed."""
    kind = rng.random()
    if kind < 0.38:
        return ball(log_uniform(rng, 0.0015, 0.008))
    if kind < 0.52:
        shape = ball(log_uniform(rng, 0.002, 0.04), rng.uniform(1, 2.2))
    elif kind < 0.66:
        shape = rod(log_uniform(rng, 0.0006, 0.03), log_uniform(rng, 0.003, 0.05))
    elif kind < 0.8:
        shape = _flat_face(rng)
    elif kind < 0.9:
        shape = _wedge(rng)
    else:
        shape = ball(log_uniform(rng, 0.006, 0.06)).textured(rng, 2.5e-4, rng.uniform(2e-3, 5e-3))
    finish = rng.random()
    if finish < 0.35:
        grain_m = log_uniform(rng, 3e-4, 1.5e-3)
        return shape.textured(rng, grain_m * log_uniform(rng, 0.02, 0.15), grain_m)
    if finish < 0.45:
        pitch_m = log_uniform(rng, 6e-4, 2.5e-3)
        phase = pixel_grid(_SIZE_PX)[rng.integers(2)] * (2 * np.pi * shape.m_per_px / pitch_m)
        ribs_m = np.sin(phase) * (pitch_m * log_uniform(rng, 0.02, 0.12))
        return Indenter(shape.height_m + ribs_m, shape.m_per_px)
    return shape
