"""Batches for either segmentation network. Needs torch; no node imports it."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import cv2
import numpy as np

from tactile_core.arrays import Array
from tactile_core.depth import Intrinsics
from tactile_core.support import Support, find_support
from tactile_core.training import Batch, Batched
from tactile_perception.segmentation.planes import Reduced, input_planes, resampled

_CROP_PX = (176, 144)
_WHOLE_SHARE = 0.25  # telling a bin from a box takes the whole view


def stored_view(scenes: Mapping[str, Array], scene: int, view: int) -> tuple[Array, Intrinsics]:
    """One generated depth image in metres, and its camera."""
    depth_m = scenes["depth_mm"][scene, view] * np.float32(0.001)
    return depth_m, Intrinsics.centred(scenes["cameras"][scene, view, 0], depth_m.shape[::-1])


def _example(
    scenes: Mapping[str, Array],
    supports: dict[tuple[int, int], Support | None],
    whole_px: tuple[int, int] | None,
    rng: np.random.Generator,
) -> tuple[Array, Reduced, Array]:
    view = None
    while view is None:
        scene, index = rng.integers(scenes["labels"].shape[:2])
        depth_m, camera = stored_view(scenes, scene, index)
        if (scene, index) not in supports:
            supports[scene, index] = find_support(depth_m, camera)
        way = rng.choice((1, -1))
        depth_m, labels = depth_m[:, ::way], scenes["labels"][scene, index, :, ::way]
        zoom = min(rng.uniform(0.7, 1.4), 1)
        size_px = whole_px or (round(zoom * labels.shape[1]), round(zoom * labels.shape[0]))
        view = resampled(depth_m, camera, size_px)
    support = supports[scene, index]
    support = support and replace(support, up=support.up * (way, 1, 1))
    labels = cv2.resize(labels, size_px, interpolation=cv2.INTER_NEAREST_EXACT)
    if not whole_px:
        spots = np.argwhere(labels[::4, ::4])[:, ::-1] * 4
        centre = spots[rng.integers(len(spots))] if len(spots) else np.divide(size_px, 2)
        corner = centre + rng.normal(0, 15, 2) - np.divide(_CROP_PX, 2)
        x, y = np.clip(corner, 0, np.subtract(size_px, _CROP_PX)).astype(int)
        crop = np.s_[y : y + _CROP_PX[1], x : x + _CROP_PX[0]]
        shifted = replace(view.camera, cx=view.camera.cx - x, cy=view.camera.cy - y)
        view, labels = Reduced(view.depth_m[crop], view.measured[crop], shifted), labels[crop]
    return input_planes(view, support), view, np.ascontiguousarray(labels)


def segmenter_losses(network: Any, scenes: Mapping[str, Array], batch: int) -> Batched:
    """Each step takes `batch` crops, or half as many whole views."""
    supports: dict[tuple[int, int], Support | None] = {}

    def draw(rng: np.random.Generator) -> Batch:
        whole_px = (
            ((320, 240), (256, 192))[rng.integers(2)] if rng.random() < _WHOLE_SHARE else None
        )
        count = max(batch // 2, 1) if whole_px else batch
        planes, views, labels = zip(
            *(_example(scenes, supports, whole_px, rng) for _ in range(count)), strict=True
        )
        return planes, *network.targets(views, np.stack(labels), rng)

    return Batched(draw, network.losses)
