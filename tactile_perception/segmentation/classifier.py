"""Names for segmented objects, from a model of the user's own things."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from tactile_core.arrays import Array
from tactile_core.errors import TactileError
from tactile_core.images import resized
from tactile_core.models import Model
from tactile_perception.segmentation.segmenter import Segmentation

SIDE_PX = 64
_SURE = 0.5


def cut_out(rgb: Array, mask: Array, side_px: int = SIDE_PX) -> Array:
    """A square of uint8 RGBA that the object just fills, black and clear around it."""
    x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
    side = max(width, height, 1)
    square, inside = np.zeros((side, side, 4), np.uint8), mask[y : y + height, x : x + width]
    patch = square[(side - height) // 2 :, (side - width) // 2 :][:height, :width]
    patch[..., :3] = rgb[y : y + height, x : x + width] * inside[..., None]
    patch[..., 3] = 255 * inside
    return resized(square, (side_px, side_px))


class ObjectClassifier:
    """Runs a file from `tactile train classifier`."""

    def __init__(
        self, path: str | Path, providers: Sequence[str] = ("CPUExecutionProvider",)
    ) -> None:
        self._model = Model(path, "classifier", providers)
        self.names: tuple[str, ...] = tuple(self._model.card.preprocessing["names"])

    def named(self, rgb: Array, found: Segmentation) -> Segmentation:
        """With each object's name, if one is likelier than not. `rgb` is aligned to the depth."""
        if rgb.dtype != np.uint8 or rgb.shape != (*found.labels.shape, 3):
            raise TactileError("Colour must be uint8 RGB of the depth's size, and aligned to it.")
        if not found.objects:
            return found
        cuts = np.stack([cut_out(rgb, found.labels == seen.label) for seen in found.objects])
        odds = self._model.run(cuts)[0][:, : len(self.names)]  # the last class is "none of them"
        objects = (
            replace(
                seen,
                name=self.names[row.argmax()] * bool(row.max() > _SURE),
                name_probability=float(row.max()),
            )
            for seen, row in zip(found.objects, odds, strict=True)
        )
        return replace(found, objects=tuple(objects))
