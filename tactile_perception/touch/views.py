"""The small landscape views of a frame that the networks see."""

import cv2
import numpy as np

from tactile_core.arrays import Array
from tactile_core.images import resized

FINE_PX = (160, 120)
COARSE_PX = (80, 60)


def landscape(image: Array, size_px: tuple[int, int]) -> Array:
    """The image at `size_px`, transposed if it is taller than wide."""
    if image.shape[0] > image.shape[1]:
        return cv2.transpose(resized(image, (size_px[1], size_px[0])))
    return resized(image, size_px)


def contact_input(coarse: Array, reference: Array | None) -> Array:
    """uint8 HxWx7: the frame; its reference, or else its blur; and 1 if it has a reference."""
    flag = np.full(coarse.shape[:2], reference is not None, np.uint8)
    return cv2.merge([coarse, cv2.blur(coarse, (17, 17)) if reference is None else reference, flag])
