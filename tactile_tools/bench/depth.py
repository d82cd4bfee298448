"""Segmentation, grasp planning and cloth corners beside the networks that they replace."""

from collections.abc import Sequence
from typing import Any

import torch

from tactile_core.arrays import Array
from tactile_core.depth import Intrinsics
from tactile_perception.cloth.finder import ClothCornerFinder
from tactile_perception.grasping.planner import GraspPlanner
from tactile_perception.segmentation.planes import input_planes, resampled
from tactile_perception.segmentation.segmenter import ObjectSegmenter
from tactile_sim.cloth.cell import BedCell
from tactile_tools.bench.inputs import SEED, heaps
from tactile_tools.bench.originals import DexNet2, yolo_picker
from tactile_tools.bench.timing import compared, mean_ms, one_core

_CROPS = 400
Views = Sequence[tuple[Array, Intrinsics]]


def _timed(method: Any, views: Views) -> float:
    return mean_ms(lambda view, _: method(*view), views)


def _by_size(method: Any) -> dict[str, float]:
    sizes = {"ms": heaps(), "one_object_ms": heaps(1), "twenty_objects_ms": heaps(20)}
    return {name: _timed(method, views) for name, views in sizes.items()}


def grasp() -> dict[str, Any]:
    """A whole plan on heaps of ten, against only the forward pass of the original."""
    network, crops = DexNet2().eval(), torch.rand(_CROPS, 1, 32, 32)
    with one_core(), torch.inference_mode():
        ours = _by_size(GraspPlanner().plan)
        ours["cem_ms"] = _timed(GraspPlanner(method="cem").plan, heaps())
        theirs_ms = mean_ms(
            lambda batch, _: [network(b, b[:, 0, 0, :1]) for b in batch.split(64)], [crops]
        )
    return compared(ours, "dex_net_2", theirs_ms)


def segmenter() -> dict[str, Any]:
    """Against Mask R-CNN at the same input size, held to as many masks as there are objects."""
    from tactile_perception.segmentation.mask_rcnn import MaskRcnn

    network = MaskRcnn().eval()
    network.detector.roi_heads.detections_per_img = 10
    view = resampled(*heaps()[0], (320, 240))
    assert view
    with one_core(), torch.inference_mode():
        ours = _by_size(ObjectSegmenter().segment)
        theirs_ms = mean_ms(
            lambda planes, _: network(planes), [torch.from_numpy(input_planes(view, None)[None])]
        )
    return compared(ours, "mask_rcnn", theirs_ms)


def cloth() -> dict[str, Any]:
    """Corners and coverage of a messy bed, against only the forward pass of the original."""
    cell, finder, network = BedCell(SEED), ClothCornerFinder(), yolo_picker().eval()
    views = [(cell.depth_m(), cell.view.lens) for _ in range(10)]
    with one_core(), torch.inference_mode():
        ours = {"ms": _timed(finder.find, views)}
        theirs_ms = mean_ms(lambda image, _: network(image), [torch.rand(1, 3, 448, 448)])
    return compared(ours, "yolo", theirs_ms)
