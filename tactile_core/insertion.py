"""What every peg insertion environment shares, simulated or real: its timing and its reward."""

import math
from typing import Any

import cv2
import numpy as np

from tactile_core.arrays import Array
from tactile_core.images import resized

PERIOD_S, MAX_STEPS = 0.05, 300
MAX_STEP_M = 0.005  # along each axis
WINDOW, WINDOW_RATE_HZ = 32, 200
IMAGE_PX = 96
HOLE_DEPTH_M = 0.025
SEATED_M = 0.002  # a peg this near the bottom is fully in
_ALIGNED_M = 0.005


def staged_reward(offset_m: Array, depth_m: float = HOLE_DEPTH_M) -> tuple[float, bool]:
    """Lee et al.'s reward for the tip's offset from the hole's mouth, and whether it is in."""
    aside_m, height_m = math.hypot(*offset_m[:2]), float(offset_m[2])
    if aside_m > _ALIGNED_M:
        return 1 - (math.tanh(10 * math.hypot(*offset_m)) + math.tanh(10 * aside_m)) / 2, False
    if height_m > -0.0005:
        return 2 - aside_m / _ALIGNED_M, False
    if depth_m + height_m > SEATED_M:
        return 4 - 2 * height_m / (depth_m - SEATED_M), False
    return 10.0, True


def square_view(image: Array) -> Array:
    """The middle of an image, at the policy's size. Depth is picked, and colour averaged."""
    top, left = ((side - min(image.shape[:2])) // 2 for side in image.shape[:2])
    middle = image[top : len(image) - top, left : image.shape[1] - left]
    if image.ndim == 2:
        return cv2.resize(middle, (IMAGE_PX, IMAGE_PX), interpolation=cv2.INTER_NEAREST_EXACT)
    # Exact halvings are ten times cheaper than averaging over any other area.
    halvings = max(len(middle) // IMAGE_PX, 1).bit_length() - 1
    if halvings:
        middle = resized(middle, (len(middle) >> halvings,) * 2)
    return cv2.resize(middle, (IMAGE_PX, IMAGE_PX), interpolation=cv2.INTER_AREA)


def spaces() -> tuple[Any, Any]:
    """Gymnasium's observations and actions.

    Wrenches are zeroed, along the base's axes, oldest first. `motion` is the tool's position and
    velocity. An action is the displacement over one period, in metres.
    """
    from gymnasium.spaces import Box, Dict

    observations = Dict(
        rgb=Box(0, 255, (IMAGE_PX, IMAGE_PX, 3), np.uint8),
        depth_m=Box(0, 100, (IMAGE_PX, IMAGE_PX)),
        wrenches=Box(-1e4, 1e4, (WINDOW, 6)),
        motion=Box(-100, 100, (6,)),
    )
    return observations, Box(-MAX_STEP_M, MAX_STEP_M, (3,))
