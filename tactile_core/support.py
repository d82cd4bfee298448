"""The plane that things stand on, found in a depth image."""

from dataclasses import dataclass

import numpy as np

from tactile_core.arrays import Array
from tactile_core.depth import Intrinsics
from tactile_core.geometry import Pose, quaternion_from_matrix

_GRID = (30, 40)
_GUESSES = 96
_rng = np.random.default_rng(0)  # the same guesses each time, so an image has one answer
_PICKS = _rng.random(_GUESSES)
_SPANS = _rng.choice((-5, -3, -2, 2, 3, 5), (_GUESSES, 2))
_CENTRAL = np.exp(-3 * np.add.outer(*(np.linspace(-1, 1, n) ** 2 for n in _GRID)))


@dataclass(frozen=True)
class Support:
    """A plane in the optical frame: a point's height above it is `point @ up + distance_m`."""

    up: Array
    distance_m: float  # the camera's own height
    noise_m: float = 0.0

    def frame(self) -> Pose:
        """A frame on the plane below the camera, with z up and x as near the image's as can be."""
        along = np.eye(3)[int(abs(self.up[0]) > 0.9)]
        x = along - self.up * (along @ self.up)
        x /= np.linalg.norm(x)
        axes = np.stack([x, np.cross(self.up, x), self.up], 1)
        return Pose(-self.distance_m * self.up, quaternion_from_matrix(axes))


def along_rays(camera: Intrinsics, shape: tuple[int, ...], direction: Array) -> Array:
    """For each pixel, how far a metre of depth leads along `direction`."""
    across = (np.arange(shape[1]) - camera.cx) * (direction[0] / camera.fx) + direction[2]
    down = (np.arange(shape[0]) - camera.cy) * (direction[1] / camera.fy)
    return np.asarray(down.astype(np.float32)[:, None] + across.astype(np.float32))


def find_support(
    depth_m: Array, camera: Intrinsics, weights: Array | None = None, up: Array | None = None
) -> Support | None:
    """The plane with the most on it and the least beneath it, near the middle of the view.

    `weights`, an image of any size, says instead where to look. `up` fixes the direction.
    """
    rows, columns = (np.linspace(0.02, 0.98, n) for n in _GRID)
    y, x = (rows * depth_m.shape[0]).astype(int)[:, None], (columns * depth_m.shape[1]).astype(int)
    points = camera.points_m(x, y, depth_m[y, x]).reshape(-1, 3).astype(np.float32)
    measured = points[:, 2] > 0
    votes = _CENTRAL
    if weights is not None:
        votes = weights[
            np.ix_((rows * len(weights)).astype(int), (columns * weights.shape[1]).astype(int))
        ]
    votes = np.asarray(votes.ravel() * measured, np.float32)
    if np.count_nonzero(votes) < 3:
        return None
    points[~measured] = 0
    chances = np.sqrt(votes).cumsum()
    first = np.searchsorted(chances, _PICKS * chances[-1])
    others = (first[:, None] + _SPANS * (1, _GRID[1])) % len(points)
    normals = np.cross(*(points[others] - points[first, None]).swapaxes(0, 1))
    normals *= measured[others].all(1, keepdims=True)
    normals[0] = (0, 0, 1)  # so that scattered readings still have one guess
    if up is not None:
        normals[:] = up
    normals /= np.linalg.norm(normals, axis=1, keepdims=True) + 1e-12
    offsets = -(normals * points[first]).sum(1)
    normals, offsets = normals * np.sign(offsets)[:, None], np.abs(offsets)
    tolerances = 0.004 + 0.004 * points[:, 2] ** 2
    heights = (normals @ points.T + offsets[:, None]) / tolerances
    scores = (np.abs(heights) < 1) @ votes - 0.4 * ((heights < -3) @ votes)
    # Cameras are rarely upside down or on their side, so such a plane is more likely a wall.
    wall = (normals[:, 1] > 0.42) | (np.abs(normals[:, 0]) > 0.6)
    scores = np.where(wall, np.minimum(scores, 0.25 * scores), scores)
    best = np.where(offsets > 0.02, scores, -np.inf).argmax()
    normal, offset, misses = normals[best].astype(float), float(offsets[best]), heights[best]
    if not offset:
        return None
    for band in (1.5, 1.0, 0.8):
        share = np.sqrt(votes) * (np.abs(misses) < band) / tolerances
        if np.count_nonzero(share) < 12:
            break
        middle = share @ points / share.sum()
        if up is None:
            normal = np.linalg.eigh(((points - middle).T * share) @ (points - middle))[1][:, 0]
        normal = normal * -np.sign(normal @ middle)
        offset = float(-normal @ middle)
        misses = (points @ normal + offset) / tolerances
    near = (np.abs(misses) < 1.5) & (votes > 0)
    noise_m = np.sqrt(np.average((misses * tolerances) ** 2, weights=near * votes + 1e-30))
    return Support(normal.astype(float), offset, float(noise_m))
