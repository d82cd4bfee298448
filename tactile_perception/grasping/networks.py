"""The two grasp quality networks and their losses. Needs torch; no node imports it."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from tactile_core.arrays import Array
from tactile_core.geometry import Pose, quaternion_from_euler
from tactile_core.jaws import ANGLES_RAD, CELL_M, FLOOR_GAP_M, REACHES_M, heights_at
from tactile_core.layers import Residual, conv, doubled
from tactile_core.training import Batch, Batched, mixed_precision
from tactile_perception.grasping.height_map import PLANES, HeightMap
from tactile_perception.segmentation.training import stored_view

_CHOICES = len(ANGLES_RAD) * len(REACHES_M)
_SIDE = 56  # cells of a training map
_MARGIN = 6  # labels nearer its edge lack their surroundings


class GraspFcn(nn.Module):
    """Logits for every angle and reach at every cell, as H/2 x W/2 blocks of four cells."""

    def __init__(self) -> None:
        super().__init__()
        self.by2 = nn.Sequential(conv(PLANES, 32, 4, 2), conv(32, 48))
        self.by4 = nn.Sequential(conv(48, 80, 3, 2), Residual(80), conv(80, 80, gap=2))
        self.up, self.merge = nn.Conv2d(80, 48, 1), conv(48, 64)
        self.head = nn.Conv2d(64, 4 * _CHOICES, 1)
        nn.init.constant_(self.head.bias, -3.5)  # type: ignore[arg-type]

    def last_layers(self, few: bool) -> list[nn.Module]:
        """What fine-tuning trains: the head, and with `few` the decoder too."""
        return [self.head, *([self.up, self.merge] if few else [])]

    def forward(self, planes: Tensor) -> tuple[Tensor]:
        by2 = self.by2(planes)
        return (self.head(self.merge(by2 + doubled(self.up(self.by4(by2))))).permute(0, 2, 3, 1),)


class GqCnn(nn.Module):
    """One logit for each aligned crop, from which the gripper's height is already subtracted."""

    def __init__(self) -> None:
        super().__init__()
        self.features = nn.Sequential(
            conv(2, 16, 4, 2), conv(16, 32, 3, 2), conv(32, 32), conv(32, 48, 3, 2), nn.Flatten()
        )
        self.head = nn.Sequential(nn.Linear(48 * 16, 128), nn.ReLU(), nn.Linear(128, 1))

    def last_layers(self, few: bool) -> list[nn.Module]:
        """What fine-tuning trains: the dense layers, and with `few` a convolution too."""
        return [self.head, *([self.features[3]] if few else [])]

    def forward(self, crops: Tensor) -> tuple[Tensor]:
        return (self.head(self.features(crops))[:, 0],)


def _example(
    scenes: Mapping[str, Array], scene: int, rng: np.random.Generator
) -> tuple[HeightMap, Array, Array]:
    """A turned and perhaps mirrored map, with the labelled cells on it and their qualities."""
    view, turn = int(rng.integers(scenes["cameras"].shape[1])), rng.integers(2 * len(ANGLES_RAD))
    stored, places_m = scenes["cameras"][scene, view], scenes["places_m"][scene]
    middle_m = places_m[rng.integers(np.isfinite(places_m[:, 0]).sum())] + rng.normal(0, 0.015, 2)
    # The table is never found exactly.
    tilt_rad, lift_m = rng.normal(0, 0.006, 2), rng.normal(0, 0.001)
    centre = Pose(
        np.append(middle_m, lift_m),
        quaternion_from_euler(tilt_rad[0], tilt_rad[1], turn * ANGLES_RAD[1]),
    )
    frame = centre @ Pose(np.array([-0.5, -0.5, 0]) * (_SIDE - 1) * CELL_M)
    seen_from = Pose(stored[1:4], stored[4:]).inverse() @ frame
    heights = HeightMap.of(*stored_view(scenes, scene, view), seen_from, (_SIDE, _SIDE))
    cells = frame.inverse().apply(np.pad(places_m, ((0, 0), (0, 1))))[:, :2] / CELL_M
    inside = ((cells > _MARGIN) & (cells < _SIDE - 1 - _MARGIN)).all(1)
    cells, angles = cells[inside], np.arange(len(ANGLES_RAD))
    if rng.random() < 0.5:
        heights = HeightMap(heights.heights_m[::-1].copy(), heights.frame)
        cells[:, 1], angles = _SIDE - 1 - cells[:, 1], -angles
    qualities = scenes["qualities"][scene, inside][:, (angles + turn) % len(ANGLES_RAD)]
    return heights, cells, qualities.astype(np.float32)


def grasp_losses(network: GraspFcn | GqCnn, scenes: Mapping[str, Array], device: str) -> Batched:
    """Cross-entropy against the robust quality."""
    labelled = np.flatnonzero(np.isfinite(scenes["places_m"][:, 0, 0]))

    def dense(rng: np.random.Generator) -> Batch:
        maps, cells, qualities = zip(
            *(_example(scenes, n, rng) for n in rng.choice(labelled, 16)), strict=True
        )
        rows = np.repeat(np.arange(len(maps)), [len(part) for part in cells])
        x, y = np.concatenate(cells).round().astype(int).T
        picks = ((rows * _SIDE // 2 + y // 2) * _SIDE // 2 + x // 2) * 4 + y % 2 * 2 + x % 2
        return [m.planes() for m in maps], np.concatenate(qualities).reshape(-1, _CHOICES), picks

    def cropped(rng: np.random.Generator) -> Batch:
        crops, truths = [], []
        for scene in rng.choice(labelled, 16):
            heights, cells, qualities = _example(scenes, scene, rng)
            central = np.abs(cells - _SIDE / 2).max(1, initial=0) < _SIDE / 2 - 12
            # Good grasps are one in thirty, so they are drawn more often.
            chances = ((0.06 + (qualities > 0.2)) * central[:, None, None]).ravel().cumsum()
            if not chances.any():
                continue
            drawn = np.searchsorted(chances, rng.random(12) * chances[-1])
            place, angle, reach = np.unravel_index(drawn, qualities.shape)
            tips_m = np.maximum(
                heights_at(heights.tops_m, cells[place]) - REACHES_M[reach], FLOOR_GAP_M
            )
            crops.append(heights.crops(cells[place], ANGLES_RAD[angle], tips_m))
            truths.append(qualities[place, angle, reach])
        return np.concatenate(crops), np.concatenate(truths)

    def losses(images: Tensor, truth: Tensor, picks: Tensor | None = None) -> dict[str, Tensor]:
        with mixed_precision(device):
            logits = network(images)[0]
        if picks is not None:
            logits = logits.reshape(-1, _CHOICES).index_select(0, picks)
        return {"quality": 10 * functional.binary_cross_entropy_with_logits(logits.float(), truth)}

    return Batched(dense if isinstance(network, GraspFcn) else cropped, losses)


def example_input(network: GraspFcn | GqCnn) -> tuple[Array, tuple[int, ...]]:
    """Something to trace the network with, and the axes that may have any length."""
    shape, free = (
        ((1, PLANES, 32, 48), (2, 3)) if isinstance(network, GraspFcn) else ((3, 2, 32, 32), (0,))
    )
    return torch.rand(shape, generator=torch.Generator().manual_seed(0)).numpy(), free
