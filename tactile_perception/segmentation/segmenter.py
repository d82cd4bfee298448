"""Instance masks of unknown objects, from depth alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from tactile_core.arrays import Array
from tactile_core.depth import Intrinsics, checked_depth
from tactile_core.models import Model, RunsModels
from tactile_core.parameters import parameter
from tactile_core.support import find_support
from tactile_perception.segmentation import grouping
from tactile_perception.segmentation.planes import (
    Reduced,
    input_planes,
    places,
    reduced,
    resampled,
)

WEIGHTS_DIR = Path(__file__).parent / "weights"
_SEGMENTED_PX = 384 * 288  # a little finer than the training views, which suits small objects


@dataclass(frozen=True)
class SegmenterSettings(RunsModels):
    """How objects are found."""

    segmenter_model: str = parameter(
        "", "A file from `tactile train segmenter`; empty for the shipped one."
    )
    min_score: float = parameter(0.3, "Objects that score lower are left out.", limits=(0.0, 1.0))


@dataclass(frozen=True)
class SeenObject:
    """The visible part of one object."""

    label: int  # its value in `Segmentation.labels`
    score: float
    box_px: tuple[int, int, int, int]  # x, y, width, height
    centroid_m: tuple[float, float, float]  # in the optical frame
    area_px: int
    name: str = ""  # from `ObjectClassifier`
    name_probability: float = 0.0


@dataclass(frozen=True)
class Segmentation:
    """Labels are 0 for the background and for missing depth, and count from the best object."""

    labels: Array
    objects: tuple[SeenObject, ...]


@dataclass(frozen=True)
class Cells:
    """A segmentation at the network's own size."""

    labels: Array
    scores: Array  # of label 1 and on
    depth_m: Array
    measured: Array


class ObjectSegmenter:
    """Takes `SegmenterSettings`' fields as keywords."""

    def __init__(self, **settings: Any) -> None:
        self.settings = SegmenterSettings.from_mapping(settings)
        path = self.settings.segmenter_model or WEIGHTS_DIR / "segmenter.onnx"
        self._model = Model(path, "segmenter", self.settings.providers)

    def segment(self, depth_m: Array, camera: Intrinsics) -> Segmentation:
        """Depth is float HxW in metres; 0, NaN and infinity mean no reading."""
        depth_m = checked_depth(depth_m, camera)
        cells = self.cells(depth_m, camera)
        if cells is None:
            return Segmentation(np.zeros(depth_m.shape, np.int32), ())
        labels = grouping.enlarged(cells.labels, cells.depth_m, cells.measured, depth_m)
        return described(labels, cells.scores, depth_m, camera)

    def cells(
        self, depth_m: Array, camera: Intrinsics, area_px: float = _SEGMENTED_PX
    ) -> Cells | None:
        """The coarse result for checked depth, or None if it has no reading."""
        fixed_px = self._model.card.preprocessing.get("size_px")
        view: Reduced | None = (
            resampled(depth_m, camera, tuple(fixed_px))
            if fixed_px
            else reduced(depth_m, camera, area_px)
        )
        if view is None:
            return None
        support = find_support(depth_m, camera)
        outputs = self._model.run(input_planes(view, support)[None])
        if self._model.outputs == ["cells"]:
            depth_m, measured = view.depth_m[::2, ::2].copy(), view.measured[::2, ::2].copy()
            labels, scores = grouping.grouped_votes(outputs[0][0], places(view), measured)
        else:
            depth_m, measured = view.depth_m, view.measured
            labels, scores = grouping.painted_masks(*outputs)
        kept = np.append(False, scores >= self.settings.min_score)
        return Cells(labels * kept[labels], scores, depth_m, measured)


def described(
    labels: Array, scores: Sequence[float] | Array, depth_m: Array, camera: Intrinsics
) -> Segmentation:
    """Renumber the labels from the best score on, and measure each object."""
    pixels = np.flatnonzero(labels > 0)
    owners = labels.take(pixels)
    order = np.argsort(owners, kind="stable")
    numbers, starts, areas = np.unique(owners[order], return_index=True, return_counts=True)
    pixels = pixels[order]
    renumbered = np.zeros(labels.shape, np.int32)
    if not len(pixels):
        return Segmentation(renumbered, ())
    y, x = np.divmod(pixels, labels.shape[1])
    centroids_m = (
        np.add.reduceat(camera.points_m(x, y, depth_m.take(pixels)), starts) / areas[:, None]
    )
    corners = np.stack([np.minimum.reduceat(x, starts), y[starts]], 1)
    ends = np.stack([np.maximum.reduceat(x, starts), y[starts + areas - 1]], 1)
    boxes = np.hstack([corners, ends + 1 - corners]).tolist()
    own_scores = np.asarray(scores)[numbers - 1]
    objects = []
    for label, n in enumerate(np.argsort(-own_scores, kind="stable"), 1):
        renumbered.ravel()[pixels[starts[n] : starts[n] + areas[n]]] = label
        centroid_m = tuple(centroids_m[n].tolist())
        objects.append(
            SeenObject(label, float(own_scores[n]), tuple(boxes[n]), centroid_m, int(areas[n]))
        )
    return Segmentation(renumbered, tuple(objects))
