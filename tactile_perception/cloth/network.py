"""The cloth network and its losses. Needs torch; no node imports it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from tactile_core.arrays import Array
from tactile_core.depth import Intrinsics
from tactile_core.layers import Residual, conv, doubled
from tactile_core.support import Support, find_support
from tactile_core.training import Batch, Batched, mixed_precision
from tactile_perception.cloth.finder import ClothSettings
from tactile_perception.cloth.planes import (
    BED,
    CLOTH,
    CORNER,
    OFFSET,
    PLANES,
    STRIDE,
    averaged,
    cloth_planes,
)
from tactile_perception.segmentation.planes import resampled

UNKNOWN_REGIONS = 255  # of a recording, which has only its corners marked
_BATCH = 12


class ClothNet(nn.Module):
    """For each cell: whether a corner is there and where, and whether it is cloth and bed."""

    def __init__(self) -> None:
        super().__init__()
        self.by4 = nn.Sequential(conv(PLANES, 16, 4, 2), conv(16, 32, 3, 2), conv(32, 32))
        self.by8 = nn.Sequential(conv(32, 64, 3, 2), Residual(64))
        self.by16 = nn.Sequential(conv(64, 96, 3, 2), Residual(96), Residual(96, 2))
        self.up16, self.merge8 = nn.Conv2d(96, 64, 1), Residual(64)
        self.up8, self.merge4 = nn.Conv2d(64, 32, 1), conv(32, 32)
        self.head = nn.Conv2d(32, BED + 1, 1)
        with torch.no_grad():
            self.head.bias[CORNER] = -6  # type: ignore[index]

    def last_layers(self, few: bool) -> list[nn.Module]:
        """What fine-tuning trains: the head, and with `few` the decoder too."""
        return [self.head, *([self.up16, self.merge8, self.up8, self.merge4] if few else [])]

    def forward(self, planes: Tensor) -> tuple[Tensor]:
        by4 = self.by4(planes)
        by8 = self.by8(by4)
        by8 = self.merge8(by8 + doubled(self.up16(self.by16(by8))))
        return (self.head(self.merge4(by4 + doubled(self.up8(by8)))),)


class _Examples:
    def __init__(self, views: Mapping[str, Array]) -> None:
        self._views = views
        self._supports: dict[int, Support | None] = {}

    def draw(self, shrink: float, rng: np.random.Generator) -> tuple[Array, Array]:
        """Planes; and targets in the output's channels, then how much each offset counts."""
        views, view = self._views, None
        while view is None:
            row = int(rng.integers(len(views["lenses"])))
            ways = rng.choice((1, -1), 2, p=(0.6, 0.4))
            depth_m = views["depth_mm"][row] * np.float32(0.001)
            (fx, fy, cx, cy) = views["lenses"][row]
            depth_m *= depth_m < ClothSettings.max_depth_m * rng.choice((1, 1, 1, 3))
            size_px = np.array(depth_m.shape[::-1])
            if row not in self._supports:
                self._supports[row] = find_support(depth_m, Intrinsics(fx, fy, cx, cy))
            centre, spots = (
                np.where(ways > 0, at, size_px - 1 - at)
                for at in (np.array([cx, cy]), views["corners_px"][row])
            )
            view = resampled(
                depth_m[:: ways[1], :: ways[0]],
                Intrinsics(fx, fy, centre[0], centre[1]),
                depth_m.shape[::-1],
            )
        view, support = averaged(view, shrink), self._supports[row]
        planes = cloth_planes(view, support and replace(support, up=support.up * (*ways, 1)))
        grid = (planes.shape[2] // STRIDE, planes.shape[1] // STRIDE)
        targets = np.zeros((BED + 2, *grid[::-1]), np.float32)
        regions = views["regions"][row, :: ways[1], :: ways[0]]
        for channel, bit in ((CLOTH, 1), (BED, 2)):
            share = (
                cv2.resize(
                    (regions & bit) * np.uint8(255 // bit), grid, interpolation=cv2.INTER_AREA
                )
                / 255
            )
            targets[channel] = np.nan if regions[0, 0] == UNKNOWN_REGIONS else share
        for spot in (spots[np.isfinite(spots[:, 0])] + 0.5) * grid / size_px:
            offsets = spot[:, None, None] - np.indices(grid[::-1])[::-1] - 0.5
            # One unit of probability, shared among the four cells around the corner.
            targets[CORNER] = np.minimum(targets[CORNER] + (1 - np.abs(offsets)).clip(0).prod(0), 1)
            near = np.abs(offsets).max(0) < 1.6
            targets[OFFSET][:, near], targets[-1, near] = offsets[:, near], 1
        return planes, targets


def cloth_losses(network: ClothNet, sources: Sequence[Mapping[str, Array]], device: str) -> Batched:
    """Each batch draws equally on each source, such as recordings and simulation."""
    pools = [_Examples(views) for views in sources]

    def draw(rng: np.random.Generator) -> Batch:
        shrink = rng.choice((0.47, 0.6, 0.6, 0.6, 0.66))
        examples = [pools[n % len(pools)].draw(shrink, rng) for n in range(_BATCH)]
        return list(zip(*examples, strict=True))

    def losses(planes: Tensor, truth: Tensor) -> dict[str, Tensor]:
        with mixed_precision(device):
            cells = network(planes)[0].float()
        regions = truth[:, CLOTH : BED + 1]
        misses = (cells[:, OFFSET] - truth[:, OFFSET]).abs().sum(1) * truth[:, -1]
        return {
            "corner": functional.binary_cross_entropy_with_logits(
                cells[:, CORNER], truth[:, CORNER], reduction="sum"
            )
            / (8 * _BATCH),
            "offset": 0.3 * misses.sum() / truth[:, -1].sum().clamp(min=1),
            "regions": 2
            * functional.binary_cross_entropy_with_logits(
                cells[:, CLOTH:], regions.nan_to_num(), regions.isfinite().float()
            ),
        }

    return Batched(draw, losses)
