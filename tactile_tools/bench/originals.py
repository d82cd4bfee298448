"""The papers' networks, rebuilt from their descriptions. Weights do not matter for their speed."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from manipulation_policies.tool_flow.network import gathered, nearest, rigid_motion
from tactile_core.layers import mlp


def _strided(channels: Sequence[int], kernels: Sequence[int]) -> nn.Sequential:
    layers = (
        (nn.Conv2d(a, b, k, 2, (k - 1) // 2), nn.LeakyReLU(0.1))
        for (a, b), k in zip(pairwise(channels), kernels, strict=True)
    )
    return nn.Sequential(
        *(layer for pair in layers for layer in pair), nn.Flatten(), nn.Linear(512, 256)
    )


class ReleasedEncoders(nn.Module):
    """The four encoders of Lee et al.'s released model, without their fusion."""

    def __init__(self) -> None:
        super().__init__()
        self.image = _strided((3, 16, 32, 64, 64, 128, 128), (7, 5, 5, 3, 3, 3))
        self.depth = _strided((1, 32, 64, 64, 64, 128, 128), (3, 3, 4, 3, 3, 3))
        self.force = nn.Sequential(
            *(
                layer
                for a, b in pairwise((6, 16, 32, 64, 128, 256))
                for layer in (nn.Conv1d(a, b, 2, 2), nn.LeakyReLU(0.1))
            )
        )
        self.pose = mlp(8, 32, 64, 128, 256)

    def forward(self, image: Tensor) -> list[Tensor]:
        return [
            self.image(image),
            self.depth(image[:, :1]),
            self.force(torch.ones(1, 6, 32)),
            self.pose(torch.ones(1, 8)),
        ]


class PaperPointNet(nn.Module):
    """ToolFlowNet's segmentation PointNet++ and its SVD."""

    def __init__(self) -> None:
        super().__init__()
        self.down = nn.ModuleList([mlp(2 + 3, 64, 64, 128), mlp(128 + 3, 128, 128, 256)])
        self.whole = mlp(256 + 3, 256, 512, 1024)
        self.up = nn.ModuleList(
            [mlp(1024 + 256, 256, 256), mlp(256 + 128, 256, 128), mlp(128 + 2, 128, 128, 128)]
        )
        self.flow = nn.Sequential(mlp(128, 128, 128), nn.Linear(128, 3))

    def forward(self, points: Tensor, classes: Tensor) -> object:
        levels = [(points, classes)]
        for layers, ratio in zip(self.down, (0.5, 0.25), strict=True):
            places, values = levels[-1]
            centres = places[:, _farthest(places[0], int(ratio * places.shape[1]))]
            members = nearest(centres, places, 64)[1]
            grouped = torch.cat(
                [gathered(values, members), gathered(places, members) - centres[:, :, None]], 3
            )
            levels.append((centres, layers(grouped).amax(2)))
        above = torch.zeros(1, 1, 3)
        values = self.whole(torch.cat(levels[-1], 2)).amax(1, keepdim=True)
        for layers, (places, skipped) in zip(self.up, reversed(levels), strict=True):
            squares, sources = nearest(places, above, min(3, above.shape[1]))
            weights = nn.functional.normalize(1 / (squares + 1e-8), 1, 2)
            above = places
            values = layers(
                torch.cat([(gathered(values, sources) * weights[..., None]).sum(2), skipped], 2)
            )
        return rigid_motion(points[:, :500], self.flow(values)[:, :500])


def _farthest(points: Tensor, count: int) -> list[int]:
    chosen, apart = [0], torch.full((len(points),), torch.inf)
    for _ in range(count - 1):
        apart = torch.minimum(apart, (points - points[chosen[-1]]).square().sum(1))
        chosen.append(int(apart.argmax()))
    return chosen


def yolo_picker() -> nn.Sequential:
    """YOLO's layers down to 14x14x1024, and the bed-making paper's head."""
    plan = [
        (64, 7),
        None,
        (192, 3),
        None,
        (128, 1),
        (256, 3),
        (256, 1),
        (512, 3),
        None,
        *[(256, 1), (512, 3)] * 4,
        (512, 1),
        (1024, 3),
        None,
        *[(512, 1), (1024, 3)] * 2,
        (1024, 3),
    ]
    layers: list[nn.Module] = []
    channels = 3
    for entry in plan:
        layers += (
            [
                nn.Conv2d(channels, entry[0], entry[1], 1 + (entry[1] == 7), entry[1] // 2),
                nn.LeakyReLU(0.1),
            ]
            if entry
            else [nn.MaxPool2d(2)]
        )
        channels = entry[0] if entry else channels
    head = [
        nn.Conv2d(1024, 256, 3, 2, 1),
        nn.ReLU(),
        nn.Conv2d(256, 256, 3, 1, 1),
        nn.ReLU(),
        nn.Flatten(),
    ]
    return nn.Sequential(*layers, *head, mlp(256 * 49, 1024, 1024), nn.Linear(1024, 2))


class DexNet2(nn.Module):
    """Dex-Net 2.0's GQ-CNN, rebuilt from its description."""

    def __init__(self) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        for index, kernel in enumerate((7, 5, 3, 3)):
            layers += [nn.Conv2d(64 if index else 1, 64, kernel, padding="same"), nn.ReLU()]
            layers += [nn.LocalResponseNorm(5), nn.MaxPool2d(2)] if index % 2 else []
        self.image = nn.Sequential(*layers, nn.Flatten(), nn.Linear(64 * 64, 1024), nn.ReLU())
        self.depth = nn.Sequential(nn.Linear(1, 16), nn.ReLU())
        self.merged = nn.Sequential(nn.Linear(1040, 1024), nn.ReLU(), nn.Linear(1024, 2))

    def forward(self, crops: Tensor, depths: Tensor) -> Tensor:
        return self.merged(torch.cat([self.image(crops), self.depth(depths)], 1))
