"""The weights that a job starts from, and which of them it may change."""

from pathlib import Path
from typing import Any

from tactile_core import training
from tactile_core.models import Model
from tactile_perception.touch.processor import WEIGHTS_DIR
from tactile_tools.training.job import Job


def prepare(network: Any, job: Job, shipped: Path | None = None) -> None:
    """Load `job.start` into a new network, and freeze all but `job.layers`."""
    if job.start == "pretrained" and hasattr(network, "resnet"):
        network.resnet.load_imagenet()
    elif job.start != "scratch":
        shipped = shipped or WEIGHTS_DIR / job.model_file.name
        path = shipped if job.start == "pretrained" else Path(str(job.start))
        Model(path, job.model)  # refuses a damaged or foreign file by its cause
        training.load_weights(network, path)
    if job.layers != "all":
        training.freeze_all_but(network, network.last_layers(job.layers == "few"))
