"""The fast segmentation network and its losses. Needs torch; no node imports it."""

from collections.abc import Sequence

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from tactile_core.arrays import Array
from tactile_core.layers import Residual, conv, doubled
from tactile_core.training import Batch, mixed_precision
from tactile_perception.segmentation.grouping import BORDER, OBJECT, SEED, TIGHTNESS, VOTE
from tactile_perception.segmentation.planes import PLANES, Reduced, places

_SAMPLED_CELLS = 768
_MAX_OBJECTS = 24


class VoteNet(nn.Module):
    """A U-Net in which the cells of one object vote for one point of a five-dimensional space."""

    outputs = ("cells",)

    def __init__(self) -> None:
        super().__init__()
        self.by2 = conv(PLANES, 16, 4, 2)
        self.by4 = nn.Sequential(conv(16, 32, 3, 2), conv(32, 32))
        self.by8 = nn.Sequential(conv(32, 64, 3, 2), Residual(64))
        self.by16 = nn.Sequential(
            conv(64, 96, 3, 2), Residual(96), Residual(96, 2), conv(96, 96, gap=3)
        )
        self.up16, self.merge8 = nn.Conv2d(96, 64, 1), Residual(64)
        self.up8, self.merge4 = nn.Conv2d(64, 32, 1), Residual(32)
        self.up4, self.merge2 = nn.Conv2d(32, 16, 1), conv(16, 16)
        self.coarse_head, self.head = nn.Conv2d(32, VOTE.stop, 1), nn.Conv2d(16, VOTE.stop, 1)

    def last_layers(self, few: bool) -> list[nn.Module]:
        """What fine-tuning trains: the heads, and with `few` the decoder too."""
        decoder = [self.up16, self.merge8, self.up8, self.merge4, self.up4, self.merge2]
        return [self.head, self.coarse_head, *(decoder if few else [])]

    def forward(self, planes: Tensor) -> tuple[Tensor]:
        by2 = self.by2(planes)
        by4 = self.by4(by2)
        by8 = self.by8(by4)
        by8 = self.merge8(by8 + doubled(self.up16(self.by16(by8))))
        by4 = self.merge4(by4 + doubled(self.up8(by8)))
        by2 = self.merge2(by2 + doubled(self.up4(by4)))
        return (self.head(by2) + doubled(self.coarse_head(by4)),)

    @staticmethod
    def targets(views: Sequence[Reduced], labels: Array, rng: np.random.Generator) -> Batch:
        """From instance labels at the size of the input."""
        targets = [_targets(view, truth, rng) for view, truth in zip(views, labels, strict=True)]
        return list(zip(*targets, strict=True))

    def losses(
        self, planes: Tensor, maps: Tensor, picked: Tensor, owners: Tensor, spots: Tensor
    ) -> dict[str, Tensor]:
        """Against `targets`."""
        with mixed_precision(str(planes.device)):
            cells = self(planes)[0].float()
        share, border, measured = maps.unbind(1)
        near = measured * (0.25 + functional.max_pool2d(share, 3, 1, 1))
        losses = {
            "object": 4
            * functional.binary_cross_entropy_with_logits(cells[:, OBJECT], share, measured),
            "border": 6
            * functional.binary_cross_entropy_with_logits(cells[:, BORDER], border, near),
        }
        cells = cells.permute(0, 2, 3, 1).flatten(1, 2)
        cells = cells.gather(1, picked[..., None].expand(-1, -1, cells.shape[2]))
        return losses | _vote_losses(cells, owners, spots)


def _targets(view: Reduced, labels: Array, rng: np.random.Generator) -> tuple[Array, ...]:
    """The maps to match; and some object cells, with their objects and their places."""
    half_px = (labels.shape[1] // 2, labels.shape[0] // 2)
    square = np.ones((3, 3), np.uint8)
    outline = cv2.dilate(labels, square) != cv2.erode(labels, square)
    share, border = (cv2.resize(m.astype(np.float32), half_px) for m in (labels > 0, outline))
    measured = view.measured[::2, ::2]
    owners = (labels[::2, ::2] * measured).ravel()
    sizes = np.bincount(owners)
    # Small objects get more than their share of the samples.
    chances = np.where(
        (owners > 0) & (sizes[owners] > 3), np.maximum(sizes, 1)[owners] ** -0.5, 0
    ).cumsum()
    picked = np.searchsorted(chances, rng.random(_SAMPLED_CELLS) * chances[-1])
    spots = places(view).reshape(3, -1)[:, picked].T
    maps = np.stack([share, border > 0.3, measured], dtype=np.float32)
    return maps, picked, owners[picked].astype(np.int64) * (chances[-1] > 0), spots - spots.mean(0)


def _vote_losses(cells: Tensor, owners: Tensor, spots: Tensor) -> dict[str, Tensor]:
    """Each object's votes, under a bell curve about their mean, should make up its mask."""
    members = functional.one_hot(owners, _MAX_OBJECTS + 1)[..., 1:].float().transpose(1, 2)
    counts = members.sum(2)
    exists, means = (counts > 0).float(), members / counts.clamp(min=1)[..., None]
    real = (owners > 0).float()
    votes = cells[..., VOTE] + functional.pad(spots, (0, 2))
    centres, tightness = means @ votes, means @ cells[..., TIGHTNESS, None]
    squares = (
        (centres**2).sum(2, keepdim=True) - 2 * centres @ votes.mT + (votes**2).sum(2)[:, None]
    )
    falls = squares.clamp(min=0) * tightness.clamp(-4, 4).exp()
    bells = (-falls).exp()
    overlap = (bells * members).sum(2)
    missed = 1 - overlap / (bells.sum(2) + counts - overlap + 1e-3)
    wrong = torch.where(members > 0, falls.log1p(), -(1.001 - bells).log()) * exists[..., None]
    own = (bells * members).sum(1).detach()
    middle = members.mT @ (means @ spots)
    total = real.sum().clamp(min=1)
    return {
        "overlap": 2 * (missed * exists).sum() / exists.sum().clamp(min=1),
        "votes": wrong.sum() / total,
        "centre": 0.15 * ((votes[..., :3] - middle).abs().sum(2) * real).sum() / total,
        "seed": ((cells[..., SEED].sigmoid() - own) ** 2 * real).sum() / total,
        "tightness": 0.1
        * ((cells[..., TIGHTNESS] - (members.mT @ tightness)[..., 0].detach()) ** 2 * real).sum()
        / total,
    }
