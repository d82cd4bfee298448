"""Pictures of depth and of what was found in it."""

import cv2
import numpy as np

from tactile_core.arrays import Array

_HUES = (np.arange(256) * 67 % 180).astype(np.uint8)  # neighbouring labels differ widely
LABEL_COLOURS = cv2.cvtColor(
    np.dstack([_HUES, 0 * _HUES + 200, 0 * _HUES + 255]), cv2.COLOR_HSV2RGB
)[0]


def shaded_depth(depth_m: Array) -> Array:
    """Grey RGB that shows small steps at any distance, and is black where there is no reading."""
    measured = (depth_m > 0) & (depth_m < np.inf)
    logs = np.log(np.where(measured, depth_m, np.float32(1)))
    slopes = (cv2.Sobel(logs, -1, 1, 0) + cv2.Sobel(logs, -1, 0, 1)) * (depth_m.shape[1] / 20)
    grey = cv2.convertScaleAbs((140 + 100 * np.tanh(slopes)) * measured)
    return np.asarray(cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB))


def quality_colours(qualities: Array) -> Array:
    """Uint8 RGB from red at 0, through yellow, to green at 1."""
    ramps = np.stack([2 - 2 * qualities, 2 * qualities, 0 * qualities], -1)
    return np.asarray(255 * ramps.clip(0, 1), np.uint8)


def write(picture: Array, text: str, at_px: tuple[float, float]) -> None:
    """White text on black, with its lower left corner at a pixel."""
    (width, height), below = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, 0.45, 1)
    x, y = round(at_px[0]), round(at_px[1])
    cv2.rectangle(picture, (x, y - height), (x + width, y + below), (0, 0, 0), -1)
    cv2.putText(picture, text, (x, y), cv2.FONT_HERSHEY_SIMPLEX, 0.45, (255,) * 3, 1, cv2.LINE_AA)
