"""The object classifier and its training. Needs torch; no node imports it."""

import itertools

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from tactile_core import training
from tactile_core.arrays import Array
from tactile_perception.segmentation.classifier import cut_out
from tactile_perception.touch.resnets import ResNet18

_LEVELS = torch.tensor(list(itertools.product(np.linspace(0, 1, 5), repeat=3)), dtype=torch.float32)
_EXAMPLES = 4500  # of the known objects; half as many again are of none
_LOOKS, _BATCH = 256, 128


class ClassifierNet(nn.Module):
    """A frozen ResNet-18's middle features and a colour histogram, under a small trained head."""

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.resnet = ResNet18(3).requires_grad_(False)
        self.head = nn.Sequential(
            nn.BatchNorm1d(_LOOKS + len(_LEVELS)),
            nn.Dropout(0.15),
            nn.Linear(_LOOKS + len(_LEVELS), 128),
            nn.ReLU(),
            nn.Linear(128, classes + 1),
        )

    def features(self, cuts: Tensor) -> Tensor:
        """Of a batch of `cut_out`s."""
        planes, net = cuts.permute(0, 3, 1, 2).float() / 255, self.resnet
        stem = net.pool(net.bn1(net.conv1((planes[:, :3] - 0.45 * planes[:, 3:]) / 0.226)).relu())
        looks = net.layer3(net.layer2(net.layer1(stem))).mean((2, 3))
        pixels = functional.avg_pool2d(planes, 3).flatten(2).transpose(1, 2)
        # Shading scales a pixel, so most of its brightness is divided out.
        colours = pixels[..., :3] / (
            0.8 * pixels[..., :3].amax(2, keepdim=True) + 0.2 * pixels[..., 3:] + 1e-3
        )
        near = (20 * (2 * colours @ _LEVELS.T - (_LEVELS**2).sum(1))).softmax(2)
        shares = (near * pixels[..., 3:]).sum(1) / (pixels[..., 3:].sum(1) + 1e-3)
        return torch.cat([looks, shares.sqrt()], 1)

    def forward(self, cuts: Tensor) -> tuple[Tensor]:
        return (self.head(self.features(cuts)).softmax(1),)


def _recoloured(cut: Array, rng: np.random.Generator) -> Array:
    """The same shape and pattern in other colours, which is none of the user's objects."""
    mean = np.array(cv2.mean(cut, cut[..., 3])[:3])
    mix = rng.normal(0, 0.55, (3, 3))
    rgb = cv2.transform(cut[..., :3], np.column_stack([mix, rng.uniform(25, 220, 3) - mix @ mean]))
    return np.dstack([rgb, cut[..., 3]])


def _varied(cut: Array, other: Array, rng: np.random.Generator) -> Array:
    """As the segmenter might cut it from a heap: turned, hidden, ragged, in other light."""
    side = len(cut)
    turn = cv2.getRotationMatrix2D((side / 2, side / 2), rng.uniform(0, 360), 0.7)
    turn[0] *= rng.uniform(0.6, 1)
    cut = cv2.warpAffine(cut[:, :: rng.choice((1, -1))], turn, (side, side))
    mask = whole = cut[..., 3] > 200
    if not whole.any():
        return cut_out(cut[..., :3], whole)
    other = np.roll(other, rng.integers(side, size=2), (0, 1))
    covered = other[..., 3] > 200
    if rng.random() < 0.5:
        mask = whole & ~covered
        mask = mask if mask.sum() > 0.3 * whole.sum() else whole
    elif rng.random() < 0.5:  # only a scrap of it shows
        y, x = np.indices(whole.shape) - np.reshape(rng.choice(np.argwhere(whole)), (2, 1, 1))
        mask = whole & (
            np.hypot(x * rng.uniform(1, 2), y * rng.uniform(1, 2)) < side * rng.uniform(0.1, 0.25)
        )
    rgb = np.full((side, side, 3), rng.uniform(50, 210, 3), np.uint8)
    cv2.copyTo(other[..., :3], covered.view(np.uint8), rgb)
    cv2.copyTo(cut[..., :3], mask.view(np.uint8), rgb)
    # Outlines in depth stray over the table and the neighbours, and at times take part of one in.
    grain = cv2.resize(rng.standard_normal((24, 24), np.float32), (side, side))
    soft = cv2.GaussianBlur(mask.astype(np.float32), (0, 0), rng.uniform(0.5, 2.5))
    seen = (soft + 0.25 * grain > rng.uniform(0.25, 0.6)) & (soft > 0.03)
    if rng.random() < 0.3:
        seen |= covered & (cv2.blur(soft, (31, 31)) > rng.uniform(0.03, 0.2))
    mask = seen if (seen & mask).sum() > 0.6 * seen.sum() else mask
    light = rng.uniform(0.55, 1.35) * rng.normal(1, 0.06, 3)
    rgb = cv2.GaussianBlur(cv2.convertScaleAbs(rgb * light), (0, 0), rng.uniform(0.2, 1.2))
    return cut_out(rgb, mask)


def train_head(
    network: ClassifierNet, cuts: Array, classes: Array, schedule: training.Schedule
) -> None:
    """Features of varied copies are computed once, so the head trains in seconds."""
    rng, count = np.random.default_rng(schedule.seed), classes.max() + 1
    wanted = np.arange(max(_EXAMPLES, 60 * count)) % count
    wanted = np.append(wanted, np.full(_EXAMPLES // 2, count))

    def example(number: int) -> Array:
        cut = cuts[rng.choice(np.flatnonzero((classes == number) | (number == count)))]
        cut = _recoloured(cut, rng) if number == count else cut
        return _varied(cut, cuts[rng.integers(len(cuts))], rng)

    varied = np.stack([example(number) for number in wanted])
    with torch.no_grad():
        features = torch.cat(
            [network.eval().features(part) for part in torch.from_numpy(varied).split(128)]
        )
    features, truth = features.to(schedule.device), torch.from_numpy(wanted).to(schedule.device)

    def losses(rng: np.random.Generator) -> dict[str, Tensor]:
        batch, others = rng.integers(len(truth), size=(2, _BATCH))
        shown = features[batch]
        # A few pictures show few sides of a shape, so colour must often do by itself.
        shown[::5, :_LOOKS] = features[others[::5], :_LOOKS]
        return {"class": functional.cross_entropy(network.head(shown), truth[batch])}

    training.fit(network.head, losses, schedule, None)
