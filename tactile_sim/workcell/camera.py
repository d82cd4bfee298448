"""An RGB-D camera by ray casting, which needs neither a GPU nor OpenGL."""

import cv2
import mujoco
import numpy as np

from tactile_core.arrays import Array
from tactile_core.depth import Intrinsics
from tactile_sim.bodies import site_pose

_RANGE_M = 4.0
_NOISE_M_AT_1_M = 0.002  # of a stereo camera, growing with the square of the distance
_EDGE_M = 0.03


def with_depth_noise(depth_m: Array, rng: np.random.Generator) -> Array:
    """Blotchy noise, millimetre steps, and no reading along most of each edge."""
    height, width = depth_m.shape
    blotches = cv2.resize(
        rng.standard_normal((2 + height // 3, 2 + width // 3), np.float32), (width, height)
    )
    noisy_m = np.round(depth_m + blotches * (_NOISE_M_AT_1_M * depth_m * depth_m), 3)
    edges = cv2.dilate(depth_m, np.ones((3, 3), np.uint8)) - depth_m > _EDGE_M
    return np.where(edges & (blotches > -0.5), np.float32(0), noisy_m)


class RayCamera:
    """Looks along z of the site `camera_optical_frame`."""

    def __init__(self, model: mujoco.MjModel, size_px: tuple[int, int], seed: int) -> None:
        width, height = size_px
        self.intrinsics = lens = Intrinsics.centred(1.1 * width, size_px)
        y, x = np.indices((height, width))
        self._rays = np.dstack([(x - lens.cx) / lens.fx, (y - lens.cy) / lens.fy, np.ones_like(x)])
        self._model, self._rng = model, np.random.default_rng(seed)

    def capture(self, data: mujoco.MjData) -> tuple[Array, Array]:
        """uint8 RGB, and depth in metres with 0 for no reading."""
        pose, shape = site_pose(data, "camera_optical_frame"), self._rays.shape[:2]
        rays = (self._rays.reshape(-1, 3) @ pose.rotation.T).ravel()
        count = len(rays) // 3
        geoms, reach, normals = np.empty(count, np.int32), np.empty(count), np.empty(3 * count)
        mujoco.mj_multiRay(
            self._model,
            data,
            pose.position_m,
            rays,
            None,
            True,
            -1,
            geoms,
            reach,
            normals,
            count,
            _RANGE_M,
        )
        light = np.float32(130 + 110 * (normals.reshape(-1, 3) @ (0.4, 0.3, 0.85)))
        colours = self._model.geom_rgba[:, :3].take(geoms, 0) * (light * (geoms >= 0))[:, None]
        # Each ray advances one metre of depth per unit, so its reach is the depth.
        depth_m = np.maximum(reach, 0).astype(np.float32).reshape(shape)
        return cv2.convertScaleAbs(colours.reshape(*shape, 3)), with_depth_noise(depth_m, self._rng)
