"""Small image helpers that the gel simulator's parts share."""

from functools import lru_cache

import cv2
import numpy as np

from tactile_core.arrays import Array


@lru_cache(maxsize=8)
def pixel_grid(size_px: tuple[int, int]) -> tuple[Array, Array]:
    """The x and y of each pixel of a (width, height) image. Shared: do not write to them."""
    x, y = np.meshgrid(*(np.arange(n, dtype=np.float32) for n in size_px))
    return x, y


def blur(image: Array, sigma_px: float) -> Array:
    """Gaussian blur; a wide one is two box filters, whose cost does not grow with the width."""
    if sigma_px < 2.0:
        return cv2.GaussianBlur(image, (0, 0), max(sigma_px, 0.3))
    box = (2 * round(sigma_px * 1.22) + 1,) * 2
    return cv2.blur(cv2.blur(image, box), box)


def shifted(image: Array, x_px: float, y_px: float) -> Array:
    """The image moved by a fraction of a pixel or more, its border repeated."""
    move = np.array([[1, 0, x_px], [0, 1, y_px]], np.float32)
    return cv2.warpAffine(image, move, image.shape[1::-1], borderMode=cv2.BORDER_REPLICATE)


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    """A draw that is as likely in each octave."""
    return float(low * (high / low) ** rng.random())
