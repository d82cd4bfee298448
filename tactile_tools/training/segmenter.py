"""`tactile train segmenter`."""

from typing import Any

import torch

from tactile_core import training
from tactile_core.support import find_support
from tactile_perception.segmentation.network import VoteNet
from tactile_perception.segmentation.planes import PLANES, input_planes, resampled
from tactile_perception.segmentation.segmenter import WEIGHTS_DIR
from tactile_perception.segmentation.training import segmenter_losses, stored_view
from tactile_tools.scoring.segmentation import score_heaps
from tactile_tools.training.job import Job
from tactile_tools.training.scenes import training_scenes, with_defaults
from tactile_tools.training.start import prepare

_STEPS = {"votes": 24_000, "mask-rcnn": 20_000}
_SIZE_PX = (320, 240)


def _network(job: Job) -> Any:
    torch.manual_seed(job.seed)
    network: Any = VoteNet()
    if job.architecture == "mask-rcnn":
        # torchvision is slow to load.
        from tactile_perception.segmentation.mask_rcnn import MaskRcnn

        network = MaskRcnn()
    prepare(network, job, WEIGHTS_DIR / "segmenter.onnx")
    return network.to(memory_format=torch.channels_last)


def train_segmenter(job: Job) -> dict[str, Any]:
    """Make scenes, train, export, and score on heaps of other objects."""
    job = with_defaults(job, _STEPS)
    network, votes = _network(job), job.architecture == "votes"
    scenes, unseen, data = training_scenes(job)
    rate = (4e-3 if job.start == "scratch" else 2.5e-3) if votes else 1e-3
    losses = segmenter_losses(network, scenes, 8 if votes else 2)
    training.fit(network, losses, job.schedule(rate, 0.03), job.out)
    depth_m, camera = stored_view(scenes, int(scenes["labels"][:50, 0].max((1, 2)).argmax()), 0)
    view = resampled(depth_m, camera, _SIZE_PX)
    assert view
    example = input_planes(view, find_support(depth_m, camera))[None]
    # Mask R-CNN's anchors are traced for one size.
    preprocessing = {"planes": PLANES} | ({} if votes else {"size_px": _SIZE_PX})
    card = job.card(str(job.architecture), preprocessing, data, {})
    free_axes = (2, 3) if votes else ()
    training.export(network, example, network.outputs, card, job.model_file, free_axes)
    seeds = range(min(int(job.simulated or 0), 60))
    scores = score_heaps(unseen, seeds, {"segmenter_model": job.model_file})
    return job.finish(scores, card)
