"""The gel's surface from its shading: slopes by a fitted colour model, depth by integration."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from tactile_core.arrays import Array
from tactile_perception.gel_state.views import Grid

_INSIDE = 0.85  # share of a press's radius that surely has the ball's shape
_BLOCK_PX = 5000  # whose terms fit the processor's cache
_RIDGE = 2e-3


@dataclass(frozen=True)
class GelShape:
    """The surface on a grid in the frame's orientation; z points from the camera to the gel."""

    depth_m: Array  # float32 HxW: indentation, 0 where nothing presses
    m_per_px: float

    @cached_property
    def normals(self) -> Array:
        """float32 HxWx3 unit vectors out of the gel; (0, 0, 1) where it is flat."""
        scale = 1 / (8 * self.m_per_px)
        x, y = (cv2.Sobel(self.depth_m, -1, dx, 1 - dx, scale=scale) for dx in (1, 0))
        z = 1 / np.sqrt(1 + x * x + y * y)
        return cv2.merge([x * z, y * z, z])

    @cached_property
    def points_m(self) -> Array:
        """float32 HxWx3 in the sensor's frame, whose origin is the middle of the gel at rest."""
        height, width = self.depth_m.shape
        axes = (
            (np.arange(n, dtype=np.float32) - (n - 1) / 2) * self.m_per_px for n in (width, height)
        )
        return cv2.merge([*np.meshgrid(*axes), -self.depth_m])


def _places(size_px: tuple[int, int]) -> Array:
    """2xN: each pixel's x and y, from -1 to 1."""
    axes = (np.linspace(-1, 1, n, dtype=np.float32) for n in size_px)
    return np.stack(np.meshgrid(*axes)).reshape(2, -1)


def _terms(change: Array, places: Array) -> Array:
    """The colour model's terms for 3xN changes. None is constant, so no change means no slope."""
    terms = np.empty((TERMS, change.shape[1]), np.float32)
    terms[:3] = change
    np.multiply(change, places[0], out=terms[3:6])  # lights are near, so their angle varies
    np.multiply(change, places[1], out=terms[6:9])
    np.multiply(change, change, out=terms[9:12])
    np.multiply(change, change[[1, 2, 0]], out=terms[12:15])
    np.multiply(change, terms[9:12].sum(0), out=terms[15:18])
    return terms


TERMS = 18


class ShapeEstimator:
    """Depth from `shading_change`, for one calibrated unit."""

    def __init__(self, grid: Grid, weights: Array) -> None:
        self._grid, self._weights = grid, np.asarray(weights, np.float32).reshape(2, TERMS)
        self._places = _places(grid.size_px)
        # Poisson's equation with a level border, which sines diagonalise.
        (self._sines_x, curvature_x), (self._sines_y, curvature_y) = map(_sines, grid.size_px)
        self._gain = grid.m_per_px / 2 / (curvature_x + curvature_y[:, None])

    def flat(self) -> GelShape:
        """The shape without contact."""
        return GelShape(np.zeros(self._grid.size_px[::-1], np.float32), self._grid.m_per_px)

    def estimate(self, change: Array, near: Array) -> GelShape:
        """`near` is 1 around the contacts and 0 elsewhere, where shading is shadow or drift."""
        colours, slopes = cv2.transpose(change.reshape(-1, 3)), np.zeros((2, near.size), np.float32)
        _, top, _, rows = cv2.boundingRect(near)
        for start in range(top * near.shape[1], (top + rows) * near.shape[1], _BLOCK_PX):
            block = slice(start, start + _BLOCK_PX)
            slopes[:, block] = self._weights @ _terms(colours[:, block], self._places[:, block])
        slope_x, slope_y = slopes.reshape(2, *near.shape) * near.astype(np.float32)
        spread = np.zeros_like(slope_x)
        spread[:, 1:-1] = slope_x[:, 2:] - slope_x[:, :-2]
        spread[1:-1] += slope_y[2:] - slope_y[:-2]
        modes = self._sines_y @ spread @ self._sines_x.T * self._gain
        depth_m = self._sines_y.T @ (modes @ self._sines_x)
        if cv2.countNonZero(near) < near.size:  # the gel around the contacts is the zero
            rim = cv2.dilate(near, np.ones((3, 3), np.uint8)) - near
            depth_m -= cv2.mean(depth_m, rim)[0]
        return GelShape(np.maximum(depth_m, 0) * near, self._grid.m_per_px)


def _sines(count: int) -> tuple[Array, Array]:
    """The sine transform, and each mode's second difference. The finest half is only noise."""
    waves = np.arange(1, count // 2 + 1) * (math.pi / (count + 1))
    basis = np.sin(np.outer(waves, np.arange(1, count + 1))) * math.sqrt(2 / (count + 1))
    return basis.astype(np.float32), (2 * np.cos(waves) - 2).astype(np.float32)


@dataclass(frozen=True)
class BallPress:
    """One frame of a ball in the gel, on the grid."""

    change: Array
    near: Array
    centre_px: tuple[float, float]
    radius_px: float

    def samples(self, ball_px: float) -> tuple[Array, Array, Array]:
        """Flat indices of the pixels that have the ball's shape; its slopes; its height."""
        y, x = np.indices(self.near.shape).reshape(2, -1)
        offsets = np.stack([x - self.centre_px[0], y - self.centre_px[1]])
        at = np.flatnonzero(np.hypot(*offsets) < _INSIDE * min(self.radius_px, 0.85 * ball_px))
        height_px = np.sqrt(ball_px**2 - (offsets[:, at] ** 2).sum(0))
        return at, -offsets[:, at] / height_px, height_px


def fit_weights(presses: Sequence[BallPress], grid: Grid, ball_radius_m: float) -> Array:
    """The colour model that gives the ball's slopes.

    Each press may be off centre by a little, which adds a constant to its slopes; fitting only
    what varies within a press makes that harmless.
    """
    places, terms, slopes = _places(grid.size_px), [], []
    for press in presses:
        at, truth, _ = press.samples(ball_radius_m / grid.m_per_px)
        own = _terms(press.change.reshape(-1, 3)[at].T, places[:, at])
        terms.append(own - 0.8 * own.mean(1, keepdims=True))
        slopes.append(truth - 0.8 * truth.mean(1, keepdims=True))
    known = np.hstack(terms).astype(float)
    normal = known @ known.T
    penalty = np.diag(np.diag(normal) * _RIDGE * np.repeat([0.1, 1, 1, 5, 5, 5], 3) + 1e-9)
    return np.linalg.solve(normal + penalty, known @ np.hstack(slopes).T).T


def shape_error_m(
    estimator: ShapeEstimator, press: BallPress, grid: Grid, ball_radius_m: float
) -> float:
    """RMS distance from the ball's surface inside the contact. How deep it went is not known."""
    at, _, height_px = press.samples(ball_radius_m / grid.m_per_px)
    depth_m = estimator.estimate(press.change, press.near).depth_m.ravel()[at]
    return float(np.std(depth_m - height_px * grid.m_per_px))
