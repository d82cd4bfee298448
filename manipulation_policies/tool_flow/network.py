"""The networks, and the differentiable SVD layer. Needs torch; no node imports it."""

from typing import Any

import torch
from torch import Tensor, nn

from manipulation_policies.tool_flow.inputs import FEATURES, TOOL_POINTS
from manipulation_policies.tool_flow.rigid import nearest_rotation
from tactile_core.layers import mlp

_FLATTEST = 1e-3  # of the largest singular value
_NEIGHBOURS, _CENTRE_EVERY = 4, 3


class _NearestRotation(torch.autograd.Function):
    """SVD's own gradient divides by differences of singular values, which symmetry makes zero.

    That of U V' needs only their sums.
    """

    @staticmethod
    def forward(ctx: Any, covariance: Tensor) -> Tensor:
        parts = nearest_rotation(covariance.detach().cpu().double().numpy())
        left, values, right = (torch.from_numpy(part).to(covariance) for part in parts)
        ctx.save_for_backward(left, values, right)
        return left @ right

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Tensor:
        left, values, right = ctx.saved_tensors
        inner, sums = left.mT @ gradient @ right.mT, values[..., None] + values[..., None, :]
        floor = _FLATTEST * values[..., :1, None] + 1e-12
        return left @ ((inner - inner.mT) / torch.maximum(sums, floor)) @ right


def rigid_motion(points: Tensor, flow: Tensor) -> tuple[Tensor, Tensor]:
    """`rigid_fit` for a batch, with gradients."""
    middle, shift = points.mean(-2, keepdim=True), flow.mean(-2, keepdim=True)
    centred = points - middle
    rotation = _NearestRotation.apply((centred + flow - shift).mT @ centred)
    return rotation, (middle + shift - middle @ rotation.mT)[..., 0, :]


def gathered(values: Tensor, indices: Tensor) -> Tensor:
    """B x N x C values at B x M x K indices."""
    starts = torch.arange(values.shape[0], device=values.device)[:, None, None] * values.shape[1]
    return (
        values.flatten(0, 1)
        .index_select(0, (indices + starts).flatten())
        .unflatten(0, indices.shape)
    )


def nearest(centres: Tensor, points: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Squared distances to each centre's nearest points, and their indices."""
    squares = (
        (centres**2).sum(2, keepdim=True)
        - 2 * centres @ points.transpose(1, 2)
        + (points**2).sum(2)[:, None]
    )
    found, indices = squares.topk(count, largest=False)
    return found.clamp(min=0), indices


class ToolFlowNet(nn.Module):
    """A PointNet++ with one level of abstraction, and its propagation back to the tool's points.

    With `direct`, the encoder feeds an MLP that gives the motion itself: the paper's baseline.
    """

    def __init__(self, direct: bool = False, skips: bool = True) -> None:
        super().__init__()
        self.direct, self.skips = direct, skips
        self.point, self.group = mlp(FEATURES, 32), mlp(32 + FEATURES, 64, 64)
        self.whole = mlp(4 * 64 + 2 * FEATURES, 256, 256, 192)
        self.vector = nn.Linear(192, 6)
        self.local, self.gate = nn.Linear(64 + 32 + FEATURES, 48), nn.Linear(192, 2 * 48)
        self.flow = nn.Linear(48, 3)

    def last_layers(self, few: bool) -> list[nn.Module]:
        """What fine-tuning trains: the heads, and with `few` the global layers too."""
        return [self.vector, self.local, self.gate, self.flow, *([self.whole] if few else [])]

    def forward(self, cloud: Tensor) -> tuple[Tensor]:
        # The input's order is spread out.
        points, centres = (
            self.point(cloud),
            cloud[:, ::_CENTRE_EVERY],
        )
        members = nearest(centres[..., :3], cloud[..., :3], _NEIGHBOURS)[1]
        groups = self.group(torch.cat([gathered(points, members).max(2)[0], centres], 2))
        own = TOOL_POINTS // _CENTRE_EVERY
        # Means beside maxima, since a maximum follows the noise.
        pooled = [
            pool
            for part in (groups[:, :own], groups[:, own:])
            for pool in (part.max(1)[0], part.mean(1))
        ]
        tool = cloud[:, :TOOL_POINTS]
        whole = self.whole(torch.cat([*pooled, tool.mean(1), cloud[:, TOOL_POINTS:].mean(1)], 1))
        if self.direct:
            return (self.vector(whole),)
        squares, sources = nearest(tool[..., :3], centres[:, :own, :3], 3)
        weights = 1 / (squares + 0.01)
        spread = (
            gathered(groups, sources) * (weights / weights.sum(2, keepdim=True))[..., None]
        ).sum(2)
        skipped = torch.cat([spread, points[:, :TOOL_POINTS], tool], 2) * float(self.skips)
        # A turn is a product of where a point is and what the scene asks for.
        gain, bias = self.gate(whole)[:, None].chunk(2, 2)
        return (self.flow(self.local(skipped) * gain + bias),)
