"""Noisy depth images of a world, from random cameras in random rooms."""

import math
from dataclasses import dataclass

import numpy as np

from tactile_core.arrays import Array
from tactile_core.depth import Intrinsics
from tactile_core.geometry import Pose
from tactile_sim.depth_sensor import DepthSensor
from tactile_sim.noise import smooth_noise
from tactile_sim.objects.furniture import surroundings
from tactile_sim.objects.shapes import block
from tactile_sim.objects.world import HeapWorld
from tactile_sim.raster import looking_at, render


@dataclass(frozen=True)
class Viewpoint:
    """A camera, and the room in which it stands."""

    pose: Pose
    lens: Intrinsics
    size_px: tuple[int, int]
    sensor: DepthSensor
    room_m: Array

    @classmethod
    def random(
        cls,
        rng: np.random.Generator,
        world: HeapWorld,
        size_px: tuple[int, int] = (640, 480),
        max_tilt_rad: float = math.radians(60),
        distances_m: tuple[float, float] = (0.3, 1.5),
    ) -> "Viewpoint":
        """Aimed near the objects, from about as far as it takes to see them all."""
        points_m = np.concatenate([block([0.1] * 3), *(t[:, 0] for t in world.triangles_m())])
        low_m, high_m = points_m.min(0), points_m.max(0)
        focal = rng.uniform(0.7, 1.1)  # in image widths
        fitting_m = focal * np.max(high_m - low_m) * 1.1 + high_m[2]
        nearest_m = min(max(distances_m[0], fitting_m), 0.8 * distances_m[1])
        distance_m = nearest_m * (distances_m[1] / nearest_m) ** (rng.random() ** 2.5)
        tilt_rad = max_tilt_rad * rng.random() ** (2 if world.container else 0.8)
        if world.container:
            tilt_rad = min(
                tilt_rad, math.atan2(world.container.half_m[0], world.container.height_m)
            )
        heading_rad = rng.uniform(0, math.tau)
        aside_m = rng.normal(0, 0.05 * distance_m, 3) * (1, 1, 0)
        target_m = (low_m + high_m) * (0.5, 0.5, 0.2) + aside_m
        pose = looking_at(target_m, distance_m, tilt_rad, heading_rad, rng.normal(0, 0.08))
        lens = Intrinsics.centred(focal * size_px[0], size_px)
        room_m = surroundings(rng, np.stack([low_m, high_m])[:, :2], world.container, heading_rad)
        return cls(pose, lens, size_px, DepthSensor.random(rng), room_m)

    def capture(self, world: HeapWorld, rng: np.random.Generator) -> tuple[Array, Array]:
        """Depth in metres, and labels: 0 for the room, and n + 1 for the nth present object."""
        depth_m, seen = render(
            [self.room_m, *world.triangles_m()], self.pose, self.lens, self.size_px
        )
        read_m = self.sensor.read(depth_m, self.lens.fx, rng)
        return read_m, np.maximum(seen, 0).astype(np.uint8)


def with_dull_surfaces(depth_m: Array, labels: Array, rng: np.random.Generator) -> Array:
    """Black, shiny and clear surfaces, of objects or of the room, lose patches of readings."""
    loss = np.where(rng.random(256) < 0.06, rng.uniform(-0.5, 1.5, 256), 9).astype(np.float32)
    patches = smooth_noise(rng, depth_m.shape[::-1], rng.uniform(3, 25))
    patches += 0.4 * smooth_noise(rng, depth_m.shape[::-1], 1.5)
    return np.where(patches > loss[labels], np.float32(0), depth_m)
