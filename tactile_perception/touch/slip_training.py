"""Batches and losses of the slip models. Needs torch; no node imports it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from tactile_core.arrays import Array
from tactile_core.training import Losses

_TRIALS_PER_BATCH = 4
_FEATURE_NOISE = 0.03  # a real tracker errs in ways that the simulator does not show
_NEVER_LOGIT = -20.0


@dataclass(frozen=True)
class Moments:
    """Window summaries whose truth is known frame by frame."""

    features: Array
    slip: Array
    incipient: Array


@dataclass(frozen=True)
class Trial:
    """Each finger's window summaries or frames, and whether slip happened at any time."""

    fingers: list[Array]
    slip: bool


def _inputs(moments: Array, frames: int | None, ends: Array) -> Tensor:
    """The summaries at `ends`, or the clips that end there, padded with their first frame."""
    rows = np.maximum(ends[:, None] - np.arange(frames)[::-1], 0) if frames else ends
    return torch.from_numpy(moments[rows])


def slip_losses(
    network: nn.Module,
    trials: Sequence[Trial],
    moments: Moments | None,
    frames: int | None,
    device: str,
) -> Losses:
    """A trial is judged by its most alarming moment, as users judge it."""
    usable = [trial for trial in trials if trial.fingers]
    looks = 256 if not frames else max(24 // frames, 1)

    def losses(rng: np.random.Generator) -> dict[str, Tensor]:
        parts = {}
        if moments:
            rows = rng.integers(len(moments.slip), size=512)
            noise = rng.normal(0, _FEATURE_NOISE, (len(rows), moments.features.shape[1]))
            outputs = network(torch.from_numpy(moments.features[rows] + noise).float().to(device))
            for name, logits in zip(("slip", "incipient"), outputs, strict=True):
                truth = torch.from_numpy(getattr(moments, name)[rows]).to(device)
                parts[name] = binary_cross_entropy_with_logits(logits[:, 0], truth)
        if usable:
            drawn = [usable[row] for row in rng.integers(len(usable), size=_TRIALS_PER_BATCH)]
            fingers = [
                t.fingers[i] for t in drawn for i in rng.permutation(len(t.fingers))[[0, -1]]
            ]
            batch = torch.cat(
                [_inputs(f, frames, rng.integers(len(f), size=looks)) for f in fingers]
            )
            peaks = network(batch.to(device))[0].reshape(len(drawn), -1).amax(1)
            truth = torch.tensor([float(trial.slip) for trial in drawn], device=device)
            parts["trials"] = binary_cross_entropy_with_logits(peaks, truth)
        return parts

    return losses


def peak_logit(network: nn.Module, trial: Trial, frames: int | None) -> float:
    """The most alarming moment of a trial. Clips are taken end to end."""
    device, peak = next(network.parameters()).device, _NEVER_LOGIT
    with torch.no_grad():
        for moments in trial.fingers:
            ends = np.arange(len(moments) - 1, -1, -(frames or 1))
            for some in np.array_split(ends, len(ends) if frames else 1):
                peak = max(peak, network(_inputs(moments, frames, some).to(device))[0].max().item())
    return peak
