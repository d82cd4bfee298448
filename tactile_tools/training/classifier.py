"""`tactile train classifier`: a few pictures of each of the user's objects."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch

from tactile_core import training
from tactile_core.arrays import Array
from tactile_core.errors import TactileError
from tactile_core.images import read_pixels, read_rgb, resized
from tactile_drivers.recordings.bags import storage_files
from tactile_drivers.recordings.rgbd import coloured_frames
from tactile_perception.segmentation.classifier import SIDE_PX, cut_out
from tactile_perception.segmentation.classifier_network import ClassifierNet, train_head
from tactile_perception.segmentation.segmenter import ObjectSegmenter
from tactile_tools.training.job import Job

_MAX_PICTURES, _MAX_OBJECTS = 100, 200
_BAG_EVERY = 10
_PHOTO_PX = 160


def _from_photo(path: Path) -> tuple[Array, Array]:
    """Its alpha channel says what the object is. Failing that, whatever differs from its border."""
    pixels = read_pixels(path, cv2.IMREAD_UNCHANGED)
    if pixels.shape[2:] == (4,) and pixels[..., 3].min() < pixels[..., 3].max():
        return read_rgb(path), pixels[..., 3] > pixels[..., 3].max() // 2
    rgb = read_rgb(path)
    width, height = (max(side * _PHOTO_PX // max(rgb.shape), 16) for side in rgb.shape[1::-1])
    rgb, mask = resized(rgb, (width, height)), np.zeros((height, width), np.uint8)
    cv2.grabCut(rgb, mask, (3, 3, width - 6, height - 6), None, None, 2, cv2.GC_INIT_WITH_RECT)
    return rgb, mask == cv2.GC_PR_FGD


def _from_bag(path: Path) -> Iterator[tuple[Array, Array]]:
    """The largest object in every tenth frame."""
    segmenter = ObjectSegmenter()
    for depth_m, camera, rgb in coloured_frames(path, _BAG_EVERY):
        if (found := segmenter.segment(depth_m, camera)).objects:
            yield rgb, found.labels == max(found.objects, key=lambda seen: seen.area_px).label


def _cuts(folder: Path) -> list[Array]:
    photos = sorted(
        p for p in folder.glob("[!.]*") if p.suffix.lower() in (".png", ".jpg", ".jpeg")
    )
    pictures = _from_bag(folder) if storage_files(folder) else map(_from_photo, photos)
    cuts = [
        cut_out(rgb, mask, 96) for rgb, mask in islice(pictures, _MAX_PICTURES) if mask.sum() > 30
    ]
    if not cuts:
        raise TactileError(
            f"No object shows in {folder}. Put a bag there, or photos on a plain background."
        )
    return cuts


def train_classifier(job: Job) -> dict[str, Any]:
    """Each folder within `job.data` is one object, and has its name."""
    folders = sorted(path for root in job.data for path in root.glob("[!.]*") if path.is_dir())
    names = [folder.name for folder in folders]
    if not 0 < len(names) <= _MAX_OBJECTS or len({name.lower() for name in names}) < len(names):
        raise TactileError(
            f"Give a folder that holds one folder for each object: up to {_MAX_OBJECTS}, each "
            "named differently."
        )
    if job.start not in (None, "pretrained", "scratch"):
        raise TactileError("The classifier starts from `pretrained` or `scratch`.")
    job = job.filled(1500, start="pretrained", layers=None)
    per_object = [_cuts(folder) for folder in folders]
    cuts = np.stack([cut for own in per_object for cut in own])
    classes = np.repeat(np.arange(len(names)), list(map(len, per_object)))
    torch.manual_seed(job.seed)
    network = ClassifierNet(len(names))
    if job.start != "scratch":
        network.resnet.load_imagenet()
    job.claim(cuts)
    train_head(network, cuts, classes, job.schedule(5e-3, 0.1))
    example = np.stack([resized(cut, (SIDE_PX, SIDE_PX)) for cut in cuts])
    with torch.no_grad():
        right = network.cpu().eval()(torch.from_numpy(example))[0].argmax(1).numpy() == classes
    scores = {
        "pictures": dict(zip(names, map(len, per_object), strict=True)),
        "accuracy_on_those_pictures": round(float(right.mean()), 3),
    }
    card = job.card(
        "resnet18", {"names": names, "side_px": SIDE_PX}, f"{len(cuts)} pictures", scores
    )
    training.export(network, example[:2], ["probabilities"], card, job.model_file, (0,))
    return job.finish(scores)
