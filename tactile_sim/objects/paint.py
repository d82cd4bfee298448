"""Colour images of a world whose objects carry patterns."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from tactile_core.arrays import Array
from tactile_sim.objects.views import Viewpoint
from tactile_sim.objects.world import HeapWorld
from tactile_sim.raster import render


@dataclass(frozen=True)
class Paint:
    """Two colours in stripes, checks or spots that are fixed to the object."""

    colours: Array  # 2x3, from 0 to 255
    waves_rad_m: Array  # 2x3
    share: float  # roughly, of the first colour

    @classmethod
    def random(cls, rng: np.random.Generator) -> "Paint":
        """Any two colours."""
        waves = rng.normal(0, 150, (2, 3)) * [[1], [rng.integers(2)]]
        return cls(rng.uniform(20, 255, (2, 3)), waves, rng.uniform(0.5, 0.9))

    def at(self, points_m: Array) -> Array:
        """The colour at points of the object's own frame."""
        swing = np.cos(points_m @ self.waves_rad_m.T).prod(1)
        return np.asarray(self.colours[(swing > 2 * self.share - 1).astype(int)])


def photograph(
    world: HeapWorld, view: Viewpoint, paints: Sequence[Paint], rng: np.random.Generator
) -> Array:
    """Uint8 RGB under a random light. `paints` go with `world.shapes`."""
    depth_m, seen = render([view.room_m, *world.triangles_m()], view.pose, view.lens, view.size_px)
    y, x = np.indices(depth_m.shape)
    points_m = view.pose.apply(view.lens.points_m(x, y, depth_m))
    rgb = np.tile(rng.uniform(60, 200, 3), (*depth_m.shape, 1))
    for label, index in enumerate(world.present, 1):
        rgb[seen == label] = paints[index].at(
            world.pose(index).inverse().apply(points_m[seen == label])
        )
    normals = np.cross(*np.gradient(points_m, axis=(0, 1)))
    light = rng.normal((0, 0, 1), 0.4)
    facing = np.abs(normals @ light) / (
        np.linalg.norm(normals, axis=2) * np.linalg.norm(light) + 1e-12
    )
    rgb *= (0.45 + 0.55 * facing[..., None]) * rng.uniform(0.7, 1.2) * rng.normal(1, 0.04, 3)
    return np.asarray(
        cv2.convertScaleAbs(cv2.GaussianBlur(rgb, (0, 0), 0.7) + rng.normal(0, 3, rgb.shape))
    )
