"""Segmentation and grasp planning beside the networks that they replace."""

import time
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor, nn

from tactile_core.arrays import Array
from tactile_core.depth import Intrinsics
from tactile_perception.grasping.planner import GraspPlanner
from tactile_perception.segmentation.planes import input_planes, resampled
from tactile_perception.segmentation.segmenter import ObjectSegmenter
from tactile_sim.objects.staging import Staging
from tactile_tools.bench.timing import child, mean_ms, one_core

_CROPS = 400
Views = Sequence[tuple[Array, Intrinsics]]


class DexNet2(nn.Module):
    """Dex-Net 2.0's GQ-CNN, rebuilt from its description."""

    def __init__(self) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        for index, kernel in enumerate((7, 5, 3, 3)):
            layers += [nn.Conv2d(64 if index else 1, 64, kernel, padding="same"), nn.ReLU()]
            layers += [nn.LocalResponseNorm(5), nn.MaxPool2d(2)] if index % 2 else []
        self.image = nn.Sequential(*layers, nn.Flatten(), nn.Linear(64 * 64, 1024), nn.ReLU())
        self.depth = nn.Sequential(nn.Linear(1, 16), nn.ReLU())
        self.merged = nn.Sequential(nn.Linear(1040, 1024), nn.ReLU(), nn.Linear(1024, 2))

    def forward(self, crops: Tensor, depths: Tensor) -> Tensor:
        return self.merged(torch.cat([self.image(crops), self.depth(depths)], 1))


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
    torch.set_num_threads(1)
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
    return ours | {"dex_net_2_ms": theirs_ms, "ratio": round(theirs_ms / ours["ms"], 1)}


def segmenter() -> dict[str, Any]:
    """Against Mask R-CNN at the same input size, held to as many masks as there are objects."""
    from tactile_perception.segmentation.mask_rcnn import MaskRcnn

    torch.set_num_threads(1)
    network = MaskRcnn().eval()
    network.detector.roi_heads.detections_per_img = 10
    view = resampled(*heaps()[0], (320, 240))
    assert view
    with one_core(), torch.inference_mode():
        ours = _by_size(ObjectSegmenter().segment)
        theirs_ms = mean_ms(
            lambda planes, _: network(planes), [torch.from_numpy(input_planes(view, None)[None])]
        )
    return ours | {"mask_rcnn_ms": theirs_ms, "ratio": round(theirs_ms / ours["ms"], 1)}
