"""The simulated scenes that the segmenter and the grasp networks both learn from."""

import hashlib
from functools import partial

import numpy as np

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
    return job.filled(steps[architecture], architecture=architecture, simulated=_SCENES)


def training_scenes(job: Job) -> tuple[Columns, Staging, str]:
    """Claim the job's folder. Gives its scenes, other objects to score on, and its card's data."""
    catalogue = Catalogue("train", mesh_files(job.data))
    digest = hashlib.sha256()
    for path in catalogue.meshes:
        load_shape(path)  # a bad file is refused before any long work
        digest.update(path.name.encode() + path.read_bytes())
    job.claim(np.frombuffer(digest.digest(), np.uint8))
    first = job.seed * _MAX_SCENES
    seeds = range(first, first + int(job.simulated or 0))
    data = f"{job.simulated} simulated scenes, with {len(catalogue.meshes)} meshes to draw from"
    make = partial(scene_example, catalogue, job.model == "grasp" or bool(job.cache))
    scenes = simulated_shards(make, seeds, job.shard_folder(digest.hexdigest()[:12]))
    return scenes, Staging(tuple(map(str, job.data)), split="validation"), data
