"""`tactile train cloth`: from simulation, and from recordings whose corners are marked red."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch

from tactile_core import training
from tactile_core.arrays import Array
from tactile_core.depth import Intrinsics, checked_depth
from tactile_core.errors import TactileError
from tactile_core.images import read_rgb
from tactile_core.tables import is_table
from tactile_drivers.recordings.bags import bags_in
from tactile_drivers.recordings.rgbd import coloured_frames
from tactile_perception.cloth.finder import MAX_CORNERS, WEIGHTS_DIR, ClothCornerFinder
from tactile_perception.cloth.network import UNKNOWN_REGIONS, ClothNet, cloth_losses
from tactile_perception.cloth.planes import PLANES
from tactile_sim.cloth.views import cloth_examples
from tactile_tools.depth_files import listed_scenes
from tactile_tools.scoring.cloth import pick_scores, score_picks
from tactile_tools.training.job import Job
from tactile_tools.training.shards import Columns, end_to_end, simulated_shards
from tactile_tools.training.start import prepare

_STEPS, _BLANKETS = 9000, 400
_TUNING_STEPS, _TUNING_BLANKETS = 400, 20
_MAX_FRAMES, _BAG_EVERY, _HELD_EVERY = 5000, 5, 5
_SIZE_PX = (320, 240)
_MARK_SHARE = (2e-5, 5e-3)  # of the image, that one mark may fill


def red_marks_px(rgb: Array) -> Array:
    """The middles of up to four small red patches, largest first."""
    hue, saturation, value = cv2.split(cv2.cvtColor(rgb, cv2.COLOR_RGB2HSV))
    red = ((hue < 10) | (hue > 168)) & (saturation > 120) & (value > 60)
    joined = cv2.morphologyEx(red.view(np.uint8), cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8))
    _, _, stats, middles_px = cv2.connectedComponentsWithStats(joined)
    shares = stats[1:, cv2.CC_STAT_AREA] / red.size
    order = [n for n in np.argsort(-shares) if _MARK_SHARE[0] < shares[n] < _MARK_SHARE[1]]
    return np.asarray(middles_px[1:][order[:MAX_CORNERS]])


def _frames(path: Path, only: tuple[str, ...]) -> Iterator[tuple[Array, Intrinsics, Array]]:
    if is_table(path):
        for scene in listed_scenes(path, "color", only):
            yield scene.depth_m, scene.camera, read_rgb(scene.row.file("color"))
        return
    for bag in bags_in([path]):
        yield from coloured_frames(bag, _BAG_EVERY)


def _recorded(job: Job) -> Columns:
    """The frames in which a mark shows, in the form of the simulated ones."""
    rows = []
    for depth_m, camera, rgb in islice(
        (f for path in job.data for f in _frames(path, job.only)), _MAX_FRAMES
    ):
        if rgb.shape[:2] != depth_m.shape:
            raise TactileError("Colour must have the depth's size, and be aligned to it.")
        small_m = cv2.resize(
            np.nan_to_num(checked_depth(depth_m, camera)),
            _SIZE_PX,
            interpolation=cv2.INTER_NEAREST_EXACT,
        )
        if len(marks_px := red_marks_px(rgb)) and small_m.any():
            corners_px = np.full((MAX_CORNERS, 2), np.nan)
            lens = camera.resized(depth_m.shape[::-1], _SIZE_PX)
            corners_px[: len(marks_px)] = (marks_px + 0.5) * _SIZE_PX / depth_m.shape[::-1] - 0.5
            regions = np.full(small_m.shape, UNKNOWN_REGIONS, np.uint8)
            rows.append(
                (
                    np.round(small_m * 1000).astype(np.uint16),
                    regions,
                    corners_px,
                    (lens.fx, lens.fy, lens.cx, lens.cy),
                )
            )
    if not rows:
        raise TactileError(
            "No frame shows a small red mark. Mark the corners, or light them better."
        )
    return dict(
        zip(
            ("depth_mm", "regions", "corners_px", "lenses"),
            map(np.array, zip(*rows, strict=True)),
            strict=True,
        )
    )


def train_cloth(job: Job) -> dict[str, Any]:
    """With recordings, fine-tune the shipped network; without, train from scratch."""
    start = job.start or ("pretrained" if job.data else "scratch")
    steps, blankets = (
        (_STEPS, _BLANKETS) if start == "scratch" else (_TUNING_STEPS, _TUNING_BLANKETS)
    )
    job = job.filled(steps, start=start, simulated=blankets)
    if not (job.data or job.simulated):
        raise TactileError("Give recordings, or leave --simulated out.")
    torch.manual_seed(job.seed)
    network = ClothNet()
    prepare(network, job, WEIGHTS_DIR / job.model_file.name)
    recorded = _recorded(job) if job.data else {}
    job.claim(*recorded.values())
    count = len(recorded.get("lenses", ()))
    # The last fifth is held out, since neighbouring frames look alike.
    cut = count - count // _HELD_EVERY
    sources = [{name: values[:cut] for name, values in recorded.items()}] if count else []
    if job.simulated:
        seeds = range(job.seed * 10**6, job.seed * 10**6 + job.simulated)
        shards = simulated_shards(cloth_examples, seeds, job.shard_folder("cloth"))
        sources.append(end_to_end(shards))
    network.to(memory_format=torch.channels_last)
    schedule = job.schedule(5e-3 if start == "scratch" else 5e-4, 0.05)
    training.fit(network, cloth_losses(network, sources, job.device), schedule, job.out)
    card = job.card(
        "heat map",
        {"planes": PLANES},
        f"{job.simulated} simulated blankets and {cut} recorded frames",
        {},
    )
    example = np.random.default_rng(0).random((1, PLANES, 48, 64), np.float32)
    training.export(network, example, ["cells"], card, job.model_file, (2, 3))
    scores, settings = {}, {"cloth_model": job.model_file}
    if job.simulated:
        scores["simulated_unseen"] = score_picks(
            range(2**32, 2**32 + job.simulated // 20 + 1), settings
        )
    if cut < count:
        finder = ClothCornerFinder(**settings)
        held = zip(
            *(recorded[name][cut:] for name in ("depth_mm", "lenses", "corners_px")), strict=True
        )
        scores["held_out_at_320x240"] = pick_scores(
            [(finder.find(mm / 1000, Intrinsics(*lens)), spots) for mm, lens, spots in held]
        )
    return job.finish(scores, card)
