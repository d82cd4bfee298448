"""The encoders, their fusion, and the heads. Needs torch; no node imports it."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from manipulation_policies.insertion.inputs import CODE
from tactile_core.layers import conv, mlp

FLOW_PX = 12
GOAL_SCALES_M = (0.003, 0.015, 0.1)
HIDDEN = (128, 128)


class _Image(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        layers = [
            conv(channels, 16, 4, 2),
            conv(16, 32, 4, 2),
            conv(32, 48, 3, 2),
            conv(48, 48, 3, 2),
        ]
        self.layers = nn.Sequential(
            *layers, nn.Flatten(), nn.Linear(48 * 36, 256), nn.BatchNorm1d(256), nn.ReLU()
        )

    def forward(self, image: Tensor) -> Tensor:
        if image.ndim == 3:
            return self.layers(image.clamp(0, 2)[:, None] * 10 - 2)
        return self.layers(image.permute(0, 3, 1, 2).float() / 64 - 2)


class _Force(nn.Module):
    """Five convolutions that each join a reading to the one before it.

    Unpadded, they halve 32 readings down to one, so every reading has a path to the code.
    """

    def __init__(self) -> None:
        super().__init__()
        widths = (6, 16, 32, 48, 64, 128)
        self.layers = nn.Sequential(
            *(
                layer
                for a, b in pairwise(widths)
                for layer in (nn.Conv1d(a, b, 2, 2), nn.LeakyReLU(0.1))
            )
        )
        for weights in list(self.parameters())[::2]:
            nn.init.kaiming_normal_(weights)

    def forward(self, wrenches: Tensor) -> Tensor:
        return self.layers(softened(wrenches).transpose(1, 2)).flatten(1)


def softened(wrenches: Tensor) -> Tensor:
    """Of about unit size, with light touches kept distinct and blows bounded."""
    scaled = wrenches * torch.tensor([0.5, 0.5, 0.3, 8, 8, 8], device=wrenches.device)
    return scaled / (1 + scaled.abs() / 3)


class _Numbers(nn.Module):
    def __init__(self, count: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(nn.BatchNorm1d(count), mlp(count, 64, 64))

    def forward(self, numbers: Tensor) -> Tensor:
        return self.layers(numbers)


class Representation(nn.Module):
    """From each sense, and a row that says which are present, to a code of 128 values."""

    outputs = ("code", "contact", "remaining_m")

    def __init__(self, shapes: Mapping[str, Sequence[int]], fusion: str) -> None:
        super().__init__()
        self.fusion = fusion
        self.encoders, self.experts = nn.ModuleList(), nn.ModuleList()
        for sense, shape in shapes.items():
            image = sense in ("rgb", "depth")
            self.encoders.append(
                _Image(3 if sense == "rgb" else 1)
                if image
                else _Force()
                if sense == "force"
                else _Numbers(shape[0])
            )
            self.experts.append(
                nn.Linear(256 if image else 128 if sense == "force" else 64, 2 * CODE)
            )
        self.mixer = (
            nn.Sequential(nn.ReLU(), nn.Linear(2 * CODE, CODE))
            if fusion == "mlp"
            else nn.Identity()
        )
        self.norm = nn.BatchNorm1d(CODE, affine=False)
        self.acted = mlp(CODE + 3, 128)
        self.contact = nn.Linear(128, 1)
        self.goal = nn.Sequential(mlp(CODE, 128), nn.Linear(128, 3 * len(GOAL_SCALES_M)))

    def last_layers(self, few: bool) -> list[nn.Module]:
        """What fine-tuning trains: the heads, and with `few` the fusion too."""
        return [self.acted, self.contact, self.goal, *([self.experts, self.mixer] if few else [])]

    def opinions(self, senses: Sequence[Tensor]) -> Tensor:
        """Batch x senses x 256."""
        parts = zip(self.encoders, self.experts, senses, strict=True)
        return torch.stack([expert(encoder(sense)).float() for encoder, expert, sense in parts], 1)

    def fused(self, opinions: Tensor, present: Tensor) -> Tensor:
        """A product of Gaussians, with a unit one as its prior; or an MLP on all the senses."""
        if self.fusion == "mlp":
            return self.norm(self.mixer(opinions.sum(1)))
        means, certainties = opinions.chunk(2, 2)
        precisions = nn.functional.softplus(certainties) * present[..., None]
        return self.norm((means * precisions).sum(1) / (1 + precisions.sum(1)))

    def after(self, code: Tensor, action: Tensor) -> Tensor:
        """What the heads that depend on an action read."""
        return self.acted(torch.cat([code, 3 * action], 1))

    def report(self, code: Tensor, action: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The values of `outputs`."""
        fine, middle, coarse = self.goal(code).chunk(3, 1)
        # Each scale is believed only where it has not saturated.
        remaining_m = coarse * GOAL_SCALES_M[2]
        for guess, scale_m in ((middle, GOAL_SCALES_M[1]), (fine, GOAL_SCALES_M[0])):
            remaining_m = torch.where(
                remaining_m.abs() < 0.8 * scale_m, guess * scale_m, remaining_m
            )
        return code, self.contact(self.after(code, action)), remaining_m

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        code = self.fused(self.opinions(inputs[:-1]), inputs[-1])
        return self.report(code, torch.zeros_like(code[:, :3]))


class PegNet(nn.Module):
    """A frozen representation under a policy's MLP."""

    outputs = (*Representation.outputs, "action")

    def __init__(self, representation: Representation, actor: nn.Module) -> None:
        super().__init__()
        self.representation, self.actor = representation, actor

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        code = self.representation(*inputs)[0]
        action = self.actor(code)
        return (*self.representation.report(code, action), action)
