"""A cloth as a grid of points, and the surface that a camera sees of it."""

from dataclasses import dataclass
from functools import cache, partial

import cv2
import numpy as np
from scipy.interpolate import CubicSpline

from tactile_core.arrays import Array
from tactile_sim.noise import smooth_noise


@cache
def _smoothing(count: int) -> Array:
    return np.asarray(
        CubicSpline(np.arange(count), np.eye(count), bc_type="natural")(
            np.linspace(0, count - 1, 3 * count - 2)
        )
    )


def _triangles(grid_m: Array) -> Array:
    a, b, c, d = grid_m[:-1, :-1], grid_m[1:, :-1], grid_m[1:, 1:], grid_m[:-1, 1:]
    return np.stack([a, b, c, a, c, d], 2).reshape(-1, 3, 3)


@dataclass(frozen=True)
class Sheet:
    """`grid_m` is its middle layer. If it is `tucked`, its first row is no place to pick."""

    grid_m: Array  # rows x columns x 3
    thickness_m: float
    tucked: bool = False

    def smoothed(self) -> "Sheet":
        """Three times as fine, so that the physics' facets do not show."""
        rows, columns = (_smoothing(count) for count in self.grid_m.shape[:2])
        return Sheet(columns @ np.tensordot(rows, self.grid_m, 1), self.thickness_m, self.tucked)

    @property
    def corners_m(self) -> Array:
        """Those that can be picked."""
        return np.asarray(self.grid_m[[-1, -1, 0, 0], [0, -1, 0, -1]][: 2 if self.tucked else 4])

    def triangles_m(self) -> Array:
        """Both faces and the rim."""
        normals = np.cross(*np.gradient(self.grid_m, axis=(0, 1)))
        half_m = normals * (
            self.thickness_m / 2 / (np.linalg.norm(normals, axis=2, keepdims=True) + 1e-12)
        )
        below_m = self.grid_m - half_m
        above_m = np.pad(below_m, ((1, 1), (1, 1), (0, 0)), "edge")
        above_m[1:-1, 1:-1] = self.grid_m + half_m
        return np.concatenate([_triangles(above_m), _triangles(below_m)])


def folded_sheet(rng: np.random.Generator) -> Sheet:
    """A towel laid flat on z = 0 and folded by hand: thinner and neater than physics can afford."""
    size_m = rng.uniform((0.3, 0.25), (1.15, 0.7))
    thickness_m = rng.uniform(0.002, 0.007) * rng.choice((1, 1, 2))
    shape = (64, 48)
    noise = partial(smooth_noise, rng, shape[::-1])
    flat = (np.indices(shape).T / (np.array(shape) - 1) - 0.5).swapaxes(0, 1) * size_m @ (1, 1j)
    flat = flat + 0.004 * (noise(20) + 1j * noise(20))
    lift_m = np.zeros(shape)
    for _ in range(rng.choice((0, 1, 1, 1, 2, 2, 3))):
        corner = flat[rng.choice((0, -1)), rng.choice((0, -1))]
        inward = (flat.mean() - corner) * rng.uniform(0.5, 1.6) * np.exp(1j * rng.normal(0, 0.35))
        if rng.random() < 0.2:  # edge to edge
            inward = (
                (flat[-1, 0] - flat[0, 0]) * rng.normal(1, 0.04) * np.exp(1j * rng.normal(0, 0.02))
            )
            corner = flat[0, 0]
        way = inward / abs(inward)
        beyond_m = -((flat - corner - inward / 2) / way).real
        moved = beyond_m > 0
        if not 0 < moved.mean() < 0.6:
            continue
        flat = np.where(moved, flat + 2 * beyond_m * way, flat)
        cells = np.clip(np.stack([flat.imag, flat.real]) / 0.01 + 100, 0, 199).astype(int)
        under_m = np.zeros((200, 200), np.float32)
        np.maximum.at(under_m, tuple(cells[:, ~moved]), lift_m[~moved] + thickness_m)
        under_m = cv2.blur(cv2.dilate(under_m, np.ones((3, 3), np.uint8)), (2, 2))
        # A fold bulges, most where the cloth is stiff.
        bulge_m = rng.uniform(0, 0.014) * np.exp(-np.abs(beyond_m) / rng.uniform(0.02, 0.06))
        turned_m = (
            under_m[tuple(cells)] + np.minimum(lift_m[moved].max() - lift_m, thickness_m) + bulge_m
        )
        lift_m = np.where(moved, turned_m, lift_m)
    ridges = np.exp(-np.square(noise(rng.uniform(10, 30)) / 0.15)) * noise(16).clip(0)
    lift_m += rng.uniform(0, 0.007) * ridges + rng.uniform(0, 0.002) * np.abs(
        noise(rng.uniform(3, 9))
    )
    hem = np.pad(np.zeros(np.subtract(shape, 4)), 2, constant_values=1)
    lift_m += hem * rng.uniform(0, 0.003) * (1 + 0.6 * noise(8)).clip(0)
    flat = flat - flat.mean()
    return Sheet(np.dstack([flat.real, flat.imag, lift_m + thickness_m / 2]), thickness_m)
