"""The camera on the wrist, and how its mount, the light and the colours vary."""

from collections.abc import Sequence

import cv2
import numpy as np

from tactile_core.arrays import Array
from tactile_core.depth import Intrinsics
from tactile_core.geometry import Pose, quaternion_from_euler
from tactile_core.insertion import IMAGE_PX
from tactile_sim.raster import coloured, render

SIDE_PX = 2 * IMAGE_PX
LENS = Intrinsics.centred(0.55 * SIDE_PX, (SIDE_PX, SIDE_PX))
_MOUNT = Pose(np.array([0.065, 0, -0.025]), quaternion_from_euler(-0.5, 0, np.pi / 2))  # in tool0
_MOUNT_PLAY = np.repeat([0.005, 0.05], 3)  # m and rad, either way
# The hand, the peg, the box, the hole's floor and the table.
_COLOURS = np.array(
    [(190, 190, 195), (235, 180, 60), (80, 140, 225), (25, 35, 60), (170, 145, 110)]
)
_GRAIN = np.random.default_rng(0).normal(0, 2, (2 * SIDE_PX, SIDE_PX, 3)).astype(np.int8)


class WristCamera:
    """One draw of the mount, the light and the colours."""

    def __init__(self, rng: np.random.Generator) -> None:
        self.mount = _MOUNT.moved(*np.split(rng.uniform(-_MOUNT_PLAY, _MOUNT_PLAY), 2))
        light = rng.normal((0, 0, 1), 0.35)
        self._light, self._rng = light / np.linalg.norm(light), rng
        self._colours = _COLOURS * rng.uniform(0.8, 1.2, _COLOURS.shape) * rng.uniform(0.65, 1.15)

    def capture(self, bodies_m: Sequence[Array], tool: Pose) -> tuple[Array, Array]:
        """Uint8 RGB, and depth."""
        depth_m, seen = render(bodies_m, tool @ self.mount, LENS, (SIDE_PX, SIDE_PX))
        rgb = coloured(depth_m, seen, LENS, self._colours, self._light)
        row = self._rng.integers(SIDE_PX)
        return cv2.add(rgb, _GRAIN[row : row + SIDE_PX], dtype=cv2.CV_8U), depth_m
