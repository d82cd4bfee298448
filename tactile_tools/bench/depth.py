"""Segmentation, grasp planning and cloth corners beside the networks that they replace."""

import time
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import cv2
import numpy as np
import torch

from tactile_core.arrays import Array
from tactile_core.depth import Intrinsics
from tactile_perception.cloth.finder import ClothCornerFinder
from tactile_perception.grasping.planner import GraspPlanner
from tactile_perception.segmentation.planes import input_planes, resampled
from tactile_perception.segmentation.segmenter import ObjectSegmenter
from tactile_sim.cloth.cell import BedCell
from tactile_sim.objects.staging import Staging
from tactile_tools.bench.originals import DexNet2, yolo_picker
from tactile_tools.bench.timing import child, compared, mean_ms, one_core

_CROPS = 400
Views = Sequence[tuple[Array, Intrinsics]]


@cache
def heaps(objects: int = 10, zoom: float = 1) -> Views:
    """Twelve noisy images, of 640x480 unless enlarged."""
    views = []
    for seed in range(900, 912):
        world, view, rng = Staging().heap(objects, seed)
        size_px = (round(640 * zoom), round(480 * zoom))
        depth_m = cv2.resize(view.capture(world, rng)[0], size_px, interpolation=cv2.INTER_NEAREST)
        views.append((depth_m, view.lens.resized((640, 480), size_px)))
    return views


def _timed(method: Any, views: Views) -> float:
    return mean_ms(lambda view, _: method(*view), views)


def _by_size(method: Any) -> dict[str, float]:
    sizes = {
        "ms": heaps(),
        "one_object_ms": heaps(1),
        "twenty_objects_ms": heaps(20),
        "ten_times_the_pixels_ms": heaps(10, 3.2),
    }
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
    with TemporaryDirectory() as scratch:
        depth_m, lens = heaps()[0]
        np.save(file := Path(scratch, "depth.npy"), depth_m)
        began_s, camera = time.monotonic(), f"intrinsics:={[lens.fx, lens.fy, lens.cx, lens.cy]}"
        with child("tactile_tools", "eval", str(file), "--out", scratch, camera) as process:
            process.wait()
        ours["command_line_s"] = round(time.monotonic() - began_s, 2)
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
    cell, finder, network = BedCell(900), ClothCornerFinder(), yolo_picker().eval()
    views = [(cell.depth_m(), cell.view.lens) for _ in range(10)]
    large = [
        (
            cv2.resize(depth_m, (2048, 1536), interpolation=cv2.INTER_NEAREST),
            lens.resized((640, 480), (2048, 1536)),
        )
        for depth_m, lens in views
    ]
    with one_core(), torch.inference_mode():
        ours = {
            "ms": _timed(finder.find, views),
            "ten_times_the_pixels_ms": _timed(finder.find, large),
        }
        theirs_ms = mean_ms(lambda image, _: network(image), [torch.rand(1, 3, 448, 448)])
    return compared(ours, "yolo", theirs_ms)
