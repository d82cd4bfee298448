"""`tactile score segment`: COCO's scores in simulated heaps, or overlap on labelled scenes."""

import contextlib
import io
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from pycocotools import mask as coco_mask
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from scipy.optimize import linear_sum_assignment

from tactile_core.arrays import Array
from tactile_core.depth import Intrinsics
from tactile_core.images import read_pixels
from tactile_perception.segmentation.clustering import clustered
from tactile_perception.segmentation.segmenter import ObjectSegmenter, Segmentation
from tactile_sim.objects.staging import Staging
from tactile_tools.depth_files import listed_scenes
from tactile_tools.workers import Recipe, mapped

_LEAST_VISIBLE_PX = 50
_Methods = dict[str, Callable[[Array, Intrinsics, Array | None], Segmentation]]


def _methods(**settings: Any) -> _Methods:
    """The baselines' thresholds are the best of a grid, on validation heaps."""
    segmenter = ObjectSegmenter(**settings)
    return {
        "segmenter": lambda depth_m, camera, _: segmenter.segment(depth_m, camera),
        "euclidean_clustering": lambda depth_m, camera, region: clustered(
            depth_m, camera, 0.003, None, region
        ),
        "region_growing": lambda depth_m, camera, region: clustered(
            depth_m, camera, 0.004, 0.3, region
        ),
    }


def heap_image(staging: Staging, seed: int) -> tuple[Array, Intrinsics, Array]:
    """Depth, camera and true labels of a heap of 5 to 15 objects, every other one in a bin."""
    world, view, rng = staging.heap(5 + seed % 11, seed)
    depth_m, labels = view.capture(world, rng)
    return depth_m, view.lens, labels * (depth_m > 0)


def coco_masks(labels: Array, scores: Mapping[int, float], image: int) -> list[dict[str, Any]]:
    """Annotations in COCO's form."""
    entries = []
    for label, score in scores.items():
        runs = coco_mask.encode(np.asfortranarray(labels == label))
        found = {"segmentation": runs, "score": score, "area": float(coco_mask.area(runs))}
        entries.append(found | {"image_id": image, "category_id": 1, "iscrowd": 0})
    return entries


def coco_scores(truth: list[dict[str, Any]], found: list[dict[str, Any]]) -> dict[str, float]:
    """Mask AP and AR over overlaps of 0.5 to 0.95, in percent."""
    images = [{"id": n, "height": 0, "width": 0} for n in {e["image_id"] for e in truth + found}]
    with contextlib.redirect_stdout(io.StringIO()):
        sets = [COCO(), COCO()]
        for dataset, entries in zip(sets, (truth, found), strict=True):
            numbered = [entry | {"id": n} for n, entry in enumerate(entries, 1)]
            dataset.dataset = {"images": images, "categories": [{"id": 1}], "annotations": numbered}
            dataset.createIndex()
        judge = COCOeval(*sets, "segm")
        judge.evaluate()
        judge.accumulate()
        judge.summarize()
    return {
        name: round(100 * float(judge.stats[n]), 1)
        for name, n in (("ap", 0), ("ap50", 1), ("ar", 8))
    }


def _heap_masks(
    staging: Staging, recipe: Recipe[_Methods], seed: int
) -> dict[str, list[dict[str, Any]]]:
    depth_m, camera, labels = heap_image(staging, seed)
    visible = np.flatnonzero(np.bincount(labels.ravel())[1:] >= _LEAST_VISIBLE_PX) + 1
    masks = {"truth": coco_masks(labels, dict.fromkeys(visible.tolist(), 1.0), seed)}
    for name, method in recipe().items():
        result = method(depth_m, camera, labels > 0)  # the baselines are told what is background
        masks[name] = coco_masks(result.labels, {o.label: o.score for o in result.objects}, seed)
    return masks


def score_heaps(
    staging: Staging, seeds: Sequence[int], settings: Mapping[str, Any]
) -> dict[str, Any]:
    """The segmenter beside both clustering baselines."""
    recipe = Recipe(_methods, settings)
    images = list(mapped(partial(_heap_masks, staging, recipe), seeds, "segmenting"))
    masks = {name: [entry for image in images for entry in image[name]] for name in images[0]}
    scores = {name: coco_scores(masks["truth"], masks[name]) for name in recipe()}
    return {"episodes": len(seeds), "objects": len(masks["truth"]), **scores}


def overlap_scores(found: Array, truth: Array) -> tuple[float, float, float]:
    """Precision, recall and F-measure of the pixels, once masks are matched one to one."""
    (ours, found), (theirs, truth) = (
        np.unique(np.append(0, a), return_inverse=True) for a in (found, truth)
    )
    table = np.bincount(found * len(theirs) + truth, minlength=len(ours) * len(theirs)).reshape(
        len(ours), -1
    )
    sizes, true_sizes, shared = table.sum(1)[1:], table.sum(0)[1:], table[1:, 1:]
    pairs = linear_sum_assignment(shared / (sizes[:, None] + true_sizes), maximize=True)
    hits, claimed, wanted = shared[pairs].sum(), sizes.sum(), true_sizes.sum()
    if not claimed + wanted:
        return 1.0, 1.0, 1.0
    return hits / max(claimed, 1), hits / max(wanted, 1), 2 * hits / (claimed + wanted)


def score_scenes(table: Path, only: Sequence[str], settings: Mapping[str, Any]) -> dict[str, Any]:
    """Means over the scenes of a list that have instance labels."""
    methods = _methods(**settings)
    rows = []
    for scene in listed_scenes(table, "instances", only):
        truth = read_pixels(scene.row.file("instances"), cv2.IMREAD_UNCHANGED)
        if truth.shape != scene.depth_m.shape:
            raise scene.row.error("the instances must be one channel, of the depth's size.")
        results = (method(scene.depth_m, scene.camera, None) for method in methods.values())
        rows.append([overlap_scores(result.labels, truth) for result in results])
    means = np.mean(rows, 0).round(3).tolist()
    keys = ("precision", "recall", "f_measure")
    return {"scenes": len(rows)} | {
        name: dict(zip(keys, mean, strict=True)) for name, mean in zip(methods, means, strict=True)
    }
