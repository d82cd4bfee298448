"""The simulated scenes that the segmenter and the grasp networks both learn from."""

import hashlib
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

import numpy as np

from tactile_core import training
from tactile_core.errors import TactileError
from tactile_sim.objects.catalogue import Catalogue, load_shape, mesh_files
from tactile_sim.objects.examples import scene_example
from tactile_sim.objects.staging import Staging
from tactile_tools.training.job import Job
from tactile_tools.training.shards import Columns, simulated_shards

_SCENES = 3000
_MAX_SCENES = 30_000  # 1.4 MB of memory each


def with_defaults(job: Job, steps: dict[str, int]) -> Job:
    """`steps` has each architecture's length of training, the default one first."""
    architecture = job.architecture_among(steps)
    if job.simulated is not None and not 0 < job.simulated <= _MAX_SCENES:
        raise TactileError(f"--simulated must be from 1 to {_MAX_SCENES} scenes for {job.model}.")
    return replace(
        job,
        architecture=architecture,
        start=job.start or "scratch",
        layers=job.layers or "all",
        steps=job.steps or (None if job.minutes else steps[architecture]),
        simulated=job.simulated or _SCENES,
        device=training.pick_device(job.device),
    )


@contextmanager
def training_scenes(job: Job) -> Iterator[tuple[Columns, Staging, str]]:
    """Claim the job's folder. Gives its scenes, other objects to score on, and its card's data."""
    catalogue = Catalogue("train", mesh_files(job.data))
    digest = hashlib.sha256()
    for path in catalogue.meshes:
        load_shape(path)  # a bad file is refused before any long work
        digest.update(path.name.encode() + path.read_bytes())
    job.claim(np.frombuffer(digest.digest(), np.uint8))
    cache = job.cache / digest.hexdigest()[:12] if job.cache else job.out / "simulated"
    first = job.seed * _MAX_SCENES
    seeds = range(first, first + int(job.simulated or 0))
    data = f"{job.simulated} simulated scenes, with {len(catalogue.meshes)} meshes to draw from"
    unseen = Staging(tuple(map(str, job.data)), split="validation")
    yield (
        simulated_shards(
            partial(scene_example, catalogue, job.model == "grasp" or bool(job.cache)), seeds, cache
        ),
        unseen,
        data,
    )
    shutil.rmtree(job.out / "simulated", ignore_errors=True)
