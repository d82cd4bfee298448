"""Random fields, for gels, cloth and depth cameras alike."""

import cv2
import numpy as np

from tactile_core.arrays import Array


def smooth_noise(
    rng: np.random.Generator, size_px: tuple[int, ...], grain_px: float, channels: int = 1
) -> Array:
    """A (width, height) image of about unit deviation, whose features are `grain_px` across."""
    width, height = (int(side / max(grain_px, 1)) + 2 for side in size_px)
    coarse = rng.standard_normal((height, width, channels), dtype=np.float32)
    return cv2.resize(coarse, size_px, interpolation=cv2.INTER_CUBIC)
