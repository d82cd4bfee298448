"""What is printed on or worn into the gel's coating: markers, grain, dust and scratches."""

import cv2
import numpy as np

from tactile_core.arrays import Array
from tactile_sim.gel.fields import blur, log_uniform, shifted
from tactile_sim.noise import smooth_noise

_SUBPIXEL_BITS = 4


def marker_dots(
    rng: np.random.Generator,
    size_px: tuple[int, int],
    columns: float,
    radius: float,
    ink: float,
    regular: bool = True,
) -> Array:
    """Reflectance of a dotted gel, 1 between the dots. `radius` is a share of their pitch."""
    width, height = size_px
    pitch_px = max(size_px) / columns
    reach = int(columns * 0.7) + 2
    grid = np.mgrid[-reach:reach, -reach:reach].reshape(2, -1).T + rng.random(2)
    grid += rng.normal(0, 0.015 if regular else 0.25, grid.shape)
    turn = rng.normal(0, 0.04)
    grid = grid @ np.array([[1, turn], [-turn, rng.uniform(0.85, 1.15)]]) * pitch_px
    grid *= 1 - rng.uniform(0, 0.12) * np.minimum((grid**2).sum(1, keepdims=True) / width**2, 1)
    grid += (width / 2, height / 2)
    margin_px = rng.choice([-pitch_px, pitch_px / 2])
    shown = ((grid > margin_px) & (grid < np.array(size_px) - margin_px)).all(1)
    dots = np.zeros((height, width), np.uint8)
    size = int(pitch_px * radius * 2**_SUBPIXEL_BITS)
    for x, y in (grid[shown & (rng.random(len(grid)) > 0.01)] * 2**_SUBPIXEL_BITS).astype(int):
        cv2.circle(dots, (int(x), int(y)), size, (255,), -1, cv2.LINE_AA, _SUBPIXEL_BITS)
    return 1 - blur(dots.astype(np.float32), rng.uniform(0.4, 1)) * (ink / 255)


def blemishes(rng: np.random.Generator, size_px: tuple[int, int], count: int) -> Array:
    """Reflectance with `count` specks and scratches, 1 elsewhere."""
    marks = np.zeros(size_px[::-1], np.float32)
    for _ in range(count):
        start = rng.random(2) * size_px
        scratch = rng.random() < 0.3
        path = start + np.cumsum(rng.normal(0, 7 if scratch else 0.7, (3, 2)), 0)
        shade = rng.choice([-1, -1, 1]) * log_uniform(rng, 0.04, 0.25 if scratch else 0.8)
        width = 1 if scratch else int(log_uniform(rng, 1, 10))
        cv2.polylines(marks, [path.astype(np.int32)], False, (shade,), width)
    return 1 + blur(marks, log_uniform(rng, 0.5, 2.5))


def grain(rng: np.random.Generator, size_px: tuple[int, int], strength: float) -> Array:
    """Reflectance of an unevenly sprayed coating."""
    return 1 + np.float32(strength) * smooth_noise(rng, size_px, log_uniform(rng, 1.2, 8))


def in_colour(rng: np.random.Generator, reflectance: Array, fringe_px: float) -> Array:
    """RGB reflectance. Marks have thickness, so each LED throws their image another way."""
    return cv2.merge([shifted(reflectance, *rng.normal(0, fringe_px, 2)) for _ in range(3)])
