"""What depth cameras do to a perfect depth image."""

from dataclasses import dataclass

import cv2
import numpy as np

from tactile_core.arrays import Array
from tactile_core.depth import filled_depth
from tactile_sim.noise import smooth_noise

_FOCAL_PX = 525.0  # the lengths in pixels below are for this lens


@dataclass(frozen=True)
class DepthSensor:
    """A triangulating camera. Errors are given at 1 m and grow with the distance squared."""

    noise_m: float = 0.0012
    grain_px: float = 4.0
    step_m: float = 0.0029  # whole eighths of a pixel of disparity
    warp_m: float = 0.002
    jitter_px: float = 0.8  # how ragged outlines are
    smear_px: float = 0.0  # stereo matching blends an object with what lies behind it
    baseline_m: float = 0.075  # its sign is the side on which the shadows fall
    steepest: float = 6.0  # the slope beyond which a surface gives no reading
    edge_loss: float = 0.5
    holes: float = 0.01
    fills_holes: bool = False
    bands_m: float = 0.0  # a Kinect shifts upright strips of its image against each other

    @classmethod
    def random(cls, rng: np.random.Generator) -> "DepthSensor":
        """Structured light (as a Kinect), stereo (as a RealSense) or an industrial scanner."""
        kind, between = rng.choice(3, p=(0.48, 0.38, 0.14)), rng.uniform
        side = rng.choice((-1, 1))
        noise_m, grain_px, step_m, jitter_px, smear_px, baseline_m, steepest = (
            ((5e-4, 2e-3), (2, 6), (0.002, 0.0035), (0.4, 1.3), (0, 0), (0.02, 0.08), (4, 12)),
            ((1e-3, 4e-3), (5, 14), (0, 0.001), (0.6, 2), (0.8, 3.5), (0.01, 0.06), (4, 25)),
            ((1e-4, 6e-4), (1, 3), (0, 0), (0, 0.4), (0, 0), (0.03, 0.2), (1.5, 5)),
        )[kind]
        return cls(
            between(*noise_m),
            between(*grain_px),
            between(*step_m),
            between(0, 0.004),
            between(*jitter_px),
            between(*smear_px),
            side * between(*baseline_m),
            between(*steepest),
            between(0, 1),
            max(between(-0.15, 0.2), 0) ** 2,
            rng.random() < 0.1,
        )

    def read(self, depth_m: Array, focal_px: float, rng: np.random.Generator) -> Array:
        """Depth in whole millimetres, as metres, with 0 for no reading."""
        shape, size_px, zoom = depth_m.shape, depth_m.shape[::-1], focal_px / _FOCAL_PX
        y, x = np.indices(shape, np.float32)
        shifts = [smooth_noise(rng, size_px, 4 * zoom) * (self.jitter_px * zoom) for _ in "xy"]
        nearness = 1 / np.where(depth_m > 0, depth_m, np.float32(50))
        nearness = cv2.remap(
            nearness, x + shifts[0], y + shifts[1], cv2.INTER_NEAREST, None, cv2.BORDER_REPLICATE
        )
        # Ragged outlines must not roughen the faces within them.
        true = 1 / np.where(depth_m > 0, depth_m, np.float32(50))
        nearness = np.where(np.abs(nearness - true) > 0.006 * true, nearness, true)
        lost = (nearness < 0.1) | self._shadows(nearness, focal_px)
        chance = smooth_noise(rng, size_px, 3 * zoom)
        spread = cv2.morphologyEx(nearness, cv2.MORPH_GRADIENT, np.ones((2, 2), np.uint8))
        edge = spread > 0.02 * nearness
        lost |= edge & (chance < 4 * self.edge_loss - 2)
        lost |= ~edge & (spread * focal_px > self.steepest * nearness * (1.3 + 0.25 * chance))
        if self.holes:
            blotches = smooth_noise(rng, size_px, rng.uniform(4, 30) * zoom) + 0.3 * chance
            lost |= blotches > np.quantile(blotches[::4, ::4], 1 - self.holes)
        if self.smear_px:
            blend = cv2.GaussianBlur(nearness, (0, 0), self.smear_px * zoom)
            nearness = np.where(np.abs(blend - nearness) < 0.06 * nearness, blend, nearness)
        nearness = nearness + self.noise_m * smooth_noise(rng, size_px, self.grain_px * zoom)
        nearness += self.warp_m * smooth_noise(rng, size_px, shape[1] / 2.5)
        if self.bands_m:
            strips = np.cumsum(rng.random(shape[1]) < rng.uniform(3, 14) / shape[1])
            nearness += rng.normal(0, self.bands_m, strips[-1] + 1).astype(np.float32)[strips]
        if self.step_m > 1e-4:
            nearness = np.round(nearness / self.step_m) * self.step_m
        read_m = np.where(lost, 0, 1 / np.maximum(nearness, 0.01)).astype(np.float32)
        if self.fills_holes and not lost.all():
            read_m = np.where(
                lost, cv2.GaussianBlur(filled_depth(read_m), (0, 0), 3 * zoom), read_m
            )
        return np.asarray(np.round(read_m, 3), np.float32)

    def _shadows(self, nearness: Array, focal_px: float) -> Array:
        """Where something nearer hides the surface from the projector or the second lens."""
        way = 1 if self.baseline_m < 0 else -1
        there_px = np.arange(nearness.shape[1], dtype=np.float32) + nearness[:, ::way] * (
            focal_px * abs(self.baseline_m)
        )
        return np.asarray(np.maximum.accumulate(there_px, 1) > there_px + 0.7)[:, ::way]
