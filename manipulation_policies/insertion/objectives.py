"""What the representation learns from, none of it labelled. Needs torch; no node imports it."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from manipulation_policies.insertion.inputs import CODE, SENSES, action_for
from manipulation_policies.insertion.network import FLOW_PX, GOAL_SCALES_M, Representation, softened
from tactile_core.arrays import Array
from tactile_core.depth import Intrinsics
from tactile_core.geometry import Pose
from tactile_core.layers import mlp
from tactile_core.training import Losses, mixed_precision, on_device

# The paper's three; where the episode ended; and cloning, for comparison with no pre-training.
OBJECTIVES = ("flow", "contact", "alignment", "goal", "action")
_BATCH = 64
_CONTACT_N = 1.5
_DROPPED = 0.04  # share of the batch that lacks any one sense
# What moves with the tool: (radius, furthest z) of the hand, and of what it holds.
_HAND_M, _HELD_M = (0.07, 0.012), (0.022, 0.061)


def kinematic_flow(
    depth_m: Array, lens: Intrinsics, cameras: Sequence[Pose], tools: Sequence[Pose]
) -> Array:
    """FLOW_PX x FLOW_PX x 2: how the middle of the view moves, in hundredths of its side.

    The poses are those of now and of one period later. Only the tool and the camera move.
    """
    side, steps = min(depth_m.shape), (np.arange(FLOW_PX) + 0.5) / FLOW_PX - 0.5
    y, x = np.meshgrid(
        *((length / 2 + side * steps).astype(int) for length in depth_m.shape), indexing="ij"
    )
    depths_m = np.nan_to_num(depth_m[y, x], posinf=0)
    points_m = cameras[0].apply(lens.points_m(x, y, np.where(depths_m > 0, depths_m, 10)))
    local_m = tools[0].inverse().apply(points_m)
    radii_m = np.linalg.norm(local_m[..., :2], axis=2)
    carried = np.logical_or(
        *(
            (radii_m < radius_m) & (local_m[..., 2] < end_m)
            for radius_m, end_m in (_HAND_M, _HELD_M)
        )
    )
    later_m = np.where(carried[..., None], tools[1].apply(local_m), points_m)
    return np.asarray(
        (lens.pixels(cameras[1].inverse().apply(later_m)) - np.dstack([x, y])) * (100 / side),
        np.float32,
    )


class Pretraining(nn.Module):
    """The representation, and the heads that only training needs."""

    def __init__(self, representation: Representation) -> None:
        super().__init__()
        self.representation = representation
        self.flow, self.wrench = nn.Linear(128, 2 * FLOW_PX**2), nn.Linear(128, 6)
        self.aligned = nn.Sequential(mlp(CODE, 64), nn.Linear(64, 1))
        self.cloned = nn.Sequential(mlp(CODE, 128), nn.Linear(128, 3))


def _known_error(guess: Tensor, truth: Tensor, weights: Tensor | float = 1.0) -> Tensor:
    """NaN stands for a truth that the recording lacks."""
    return (
        functional.smooth_l1_loss(guess, truth.nan_to_num(), reduction="none", beta=0.05)
        * truth.isfinite()
        * weights
    ).mean()


def pretraining_losses(
    heads: Pretraining,
    senses: Sequence[str],
    objectives: Sequence[str],
    steps: Mapping[str, Array],
    device: str,
) -> Losses:
    """`steps` has each sense, and `moved_m`, `next_wrench`, `flow`, `remaining_m` and `meant_m`."""
    network = heads.representation
    felt = torch.tensor([sense not in ("rgb", "depth") for sense in senses], device=device)

    def losses(rng: np.random.Generator) -> dict[str, Tensor]:
        rows = rng.integers(len(steps["moved_m"]), size=_BATCH)
        inputs = [torch.from_numpy(steps[SENSES[sense]][rows]).to(device) for sense in senses]
        present = (
            rng.random((_BATCH, len(senses))) > _DROPPED * (network.fusion == "experts")
        ).astype(np.float32)
        truths = (
            action_for(steps["moved_m"][rows]),
            action_for(steps["meant_m"][rows]),
            steps["next_wrench"][rows],
            steps["remaining_m"][rows],
            steps["flow"][rows].reshape(_BATCH, -1, 2),
        )
        there, action, meant, wrench, remaining_m, flow = on_device(
            device, present, *(truth.astype(np.float32) for truth in truths)
        )
        with mixed_precision(device):
            opinions = network.opinions(inputs)
        # Each view also goes with the touch and pose of another moment.
        mismatched = torch.where(felt[:, None], opinions.roll(1, 0), opinions)[: _BATCH // 4]
        codes = network.fused(
            torch.cat([opinions, mismatched]), torch.cat([there, there[: len(mismatched)]])
        )
        code = codes[:_BATCH]
        after = network.after(code, action)
        touching = (wrench[:, :3].norm(dim=1) > _CONTACT_N).float()
        aligned = (torch.arange(len(codes), device=device) < _BATCH).float()
        goal = torch.cat(
            [
                (remaining_m / scale_m).clamp(-limit, limit)
                for scale_m, limit in zip(GOAL_SCALES_M, (1.5, 1.5, 5), strict=True)
            ],
            1,
        )
        misses = heads.flow(after).view(flow.shape) - flow.nan_to_num()
        parts = {
            "flow": 0.1 * ((misses.square().sum(2) + 1e-4).sqrt() * flow[..., 0].isfinite()).mean(),
            "contact": 0.2
            * functional.binary_cross_entropy_with_logits(network.contact(after)[:, 0], touching)
            + 0.5 * _known_error(heads.wrench(after), softened(wrench)),
            "alignment": 0.05
            * functional.binary_cross_entropy_with_logits(heads.aligned(codes)[:, 0], aligned),
            "goal": 2 * _known_error(network.goal(code), goal),
            "action": 2 * _known_error(heads.cloned(code), meant),
        }
        return {name: parts[name] for name in objectives}

    return losses
