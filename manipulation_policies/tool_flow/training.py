"""Behavioural cloning of a tool's motion. Needs torch; no node imports it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from scipy.spatial.transform import Rotation
from torch import Tensor
from torch.nn.functional import mse_loss

from manipulation_policies.tool_flow.inputs import TARGET_POINTS, TOOL_POINTS, features, spread
from manipulation_policies.tool_flow.network import ToolFlowNet, rigid_motion
from manipulation_policies.tool_flow.policy import MIN_TARGET_POINTS, PERIOD_S
from tactile_core.arrays import Array
from tactile_core.clouds import TARGET_LABEL, TOOL_LABEL
from tactile_core.geometry import Pose
from tactile_core.training import Losses, on_device

# The first is the paper's method. The others are its baselines and ablations.
VARIANTS = (
    "flow",
    "direct",
    "direct-points",
    "no-skips",
    "no-consistency",
    "before-svd",
    "vector-loss",
)
_KEPT_TOOL, _KEPT_TARGET = 64, 160
_CONSISTENCY = 0.5
_BATCH = 64
_NUDGE = np.repeat([0.006, 0.04], 3)  # m and rad
_RETURN_PER_S = 3.0


def shown_step(points_m: Array, labels: Array, tool: Pose, twist: Array) -> Array | None:
    """One moment of a demonstration as a row, or None if the cloud lacks the tool or the target."""
    tool_m, target_m = points_m[labels == TOOL_LABEL], points_m[labels == TARGET_LABEL]
    if min(len(tool_m), len(target_m)) < MIN_TARGET_POINTS:
        return None
    parts = (
        twist,
        tool.position_m,
        tool.quaternion,
        spread(tool_m, _KEPT_TOOL),
        spread(target_m, _KEPT_TARGET),
    )
    return np.concatenate([part.ravel() for part in parts], dtype=np.float32)


@dataclass(frozen=True)
class Demonstrations:
    """The steps of all demonstrations, in the base frame."""

    twists: Array
    positions_m: Array
    rotations: Array
    tool_m: Array
    target_m: Array
    duration_s: float

    @classmethod
    def of(cls, rows: Sequence[Array], duration_s: float) -> "Demonstrations":
        """From `shown_step`s."""
        twists, positions_m, quaternions, *clouds = np.split(
            np.array(rows), np.cumsum([6, 3, 4, 3 * _KEPT_TOOL]), 1
        )
        tool_m, target_m = (cloud.reshape(len(rows), -1, 3) for cloud in clouds)
        return cls(
            twists,
            positions_m,
            Rotation.from_quat(quaternions).as_matrix(),
            tool_m,
            target_m,
            duration_s,
        )

    def scales(self) -> dict[str, Any]:
        """What the policy needs to know of them."""
        arms_m = self.tool_m - self.positions_m[:, None]
        speeds = self.twists[:, None, :3] + np.cross(self.twists[:, None, 3:], arms_m)
        return {
            "unit_m": float(np.sqrt(np.square(speeds).sum(2).mean())) * PERIOD_S,
            "turn_unit_rad": float(np.sqrt(np.square(self.twists[:, 3:]).sum(1).mean()) + 0.01)
            * PERIOD_S,
            "limits": (1.1 * np.abs(self.twists).max(0)).tolist(),
            "duration_s": self.duration_s,
        }


def _varied(
    shown: Demonstrations, moving: Array, rng: np.random.Generator
) -> tuple[Array, Array, Array]:
    """Features, the tool's points about its origin, and the motion to make."""
    rows = rng.integers(len(shown.twists), size=_BATCH)
    tool_m = shown.tool_m[rows[:, None], rng.integers(_KEPT_TOOL, size=(_BATCH, TOOL_POINTS))]
    # Up to half of the target is hidden from one side.
    order = (shown.target_m[rows] @ rng.normal(size=(_BATCH, 3, 1)))[..., 0].argsort(1)
    seen = _KEPT_TARGET * rng.uniform(0.5, 1.4, (_BATCH, 1)).clip(max=1)
    picks = np.take_along_axis(order, (rng.random((_BATCH, TARGET_POINTS)) * seen).astype(int), 1)
    target_m = shown.target_m[rows[:, None], picks]
    # The tool is pushed off its path, and told to return: demonstrations rarely show that.
    nudges = rng.normal(0, _NUDGE * moving, (_BATCH, 6)) * (rng.random((_BATCH, 1)) < 0.5)
    turns, positions_m = Rotation.from_rotvec(nudges[:, 3:]).as_matrix(), shown.positions_m[rows]
    tool_m = (tool_m - positions_m[:, None]) @ turns.swapaxes(1, 2)
    positions_m = positions_m + nudges[:, :3]
    noise_m = rng.uniform(-0.001, 0.003, (_BATCH, 1, 1)).clip(0)
    tool_m, target_m = (
        p + noise_m * rng.standard_normal(p.shape, np.float32) for p in (tool_m, target_m)
    )
    cloud = features(
        tool_m + positions_m[:, None], target_m, positions_m, turns @ shown.rotations[rows]
    )
    return cloud, tool_m, (shown.twists[rows] - _RETURN_PER_S * nudges) * PERIOD_S


def cloning_losses(
    network: ToolFlowNet, variant: str, shown: Demonstrations, device: str
) -> Losses:
    """Point matching and consistency, or what `variant` puts in their place."""
    scales = shown.scales()
    unit_m, moving = scales["unit_m"], np.array(scales["limits"]) > 0.01
    units = np.repeat([unit_m, scales["turn_unit_rad"]], 3)

    def losses(rng: np.random.Generator) -> dict[str, Tensor]:
        cloud, arms_m, motions = _varied(shown, moving, rng)
        true_m = (
            arms_m @ Rotation.from_rotvec(motions[:, 3:]).as_matrix().swapaxes(1, 2)
            + motions[:, None, :3]
            - arms_m
        )
        arrays = (cloud, arms_m / unit_m, true_m / unit_m, motions / units)
        inputs, arms, true, motion = on_device(
            device, *(array.astype(np.float32) for array in arrays)
        )
        output = network(inputs)[0]
        if variant == "direct":
            return {"vector": mse_loss(output, motion)}
        if variant == "direct-points":
            turned = torch.linalg.cross(output[:, None, 3:] * units[3], arms)
            return {"points": mse_loss(output[:, None, :3] + turned, true)}
        rotation, travel = rigid_motion(arms, output)
        rigid = arms @ rotation.mT + travel[:, None] - arms
        parts = {"points": mse_loss(output if variant == "before-svd" else rigid, true)}
        if variant == "vector-loss":  # a small turn is the skew part of its matrix
            turn = (rotation - rotation.mT)[:, [2, 0, 1], [1, 2, 0]] / (2 * units[3])
            parts = {"vector": mse_loss(torch.cat([travel, turn], 1), motion)}
        return parts | (
            {}
            if variant == "no-consistency"
            else {"consistency": _CONSISTENCY * mse_loss(output, rigid)}
        )

    return losses
