"""Batches and losses of the touch and contact model. Needs torch; no node imports it."""

from dataclasses import dataclass
from itertools import permutations

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from tactile_core.arrays import Array
from tactile_core.training import Losses, mixed_precision
from tactile_perception.touch.views import contact_input

_ORDERS = list(permutations(range(3)))


@dataclass(frozen=True)
class TouchFrames:
    """Labelled frames at a network's input size."""

    images: Array  # uint8 NxHxWx7: the frame, its reference, and the contact mask (255 inside)
    touching: Array  # bool N
    has_reference: Array  # bool N
    needs_reference: Array  # bool N: the contact cannot be seen without it
    has_mask: Array  # bool N; a frame without contact always has one

    def __len__(self) -> int:
        return len(self.touching)

    def __getitem__(self, rows: Array) -> "TouchFrames":
        return TouchFrames(*(column[rows] for column in vars(self).values()))


def _augmented(rng: np.random.Generator, image: Array, referenced: bool) -> tuple[Array, Array]:
    """Network input and mask. Mirrors and colour swaps are other ways to build the same sensor."""
    flips, order = divmod(int(rng.integers(24)), 6)
    planes = cv2.split(cv2.flip(image, flips - 1) if flips < 3 else image)
    frame, reference = (cv2.merge([planes[i + first] for i in _ORDERS[order]]) for first in (0, 3))
    return contact_input(frame, reference if referenced else None), planes[6]


def _varied(rng: np.random.Generator, image: Array, has_mask: bool) -> Array:
    """Another zoom, place and colour mix, so that few real frames cannot be learnt by heart."""
    # Without a mask, a larger change might move the contact out of view unnoticed.
    margins = rng.uniform(-0.2, 0.25, 4) if has_mask else rng.uniform(0, 0.06, 4)
    height, width = image.shape[:2]
    top, bottom, left, right = (margins * (height, height, width, width)).astype(int)
    padded = cv2.copyMakeBorder(image, height, height, width, width, cv2.BORDER_REFLECT)
    image = cv2.resize(
        padded[height + top : 2 * height - bottom, width + left : 2 * width - right],
        (width, height),
    )
    mix = np.diag(rng.uniform(0.7, 1.3, 3)) + rng.normal(0, 0.08, (3, 3))
    for first, gain in ((0, 1.0), (3, rng.uniform(0.9, 1.1))):
        image[..., first : first + 3] = cv2.transform(image[..., first : first + 3], mix * gain)
    return image


def touch_losses(
    network: nn.Module,
    real: tuple[TouchFrames, int] | None,
    simulated: tuple[TouchFrames, int] | None,
    device: str,
    reference_share: float = 0.5,
) -> Losses:
    """Losses on batches that take the given number of frames from each set.

    `reference_share` of the frames that have a reference keep it, so one model learns both ways.
    """

    def losses(rng: np.random.Generator) -> dict[str, Tensor]:
        drawn = [part[0][_draw(rng, *part)] for part in (real, simulated) if part]
        if real:
            for image, has_mask in zip(drawn[0].images, drawn[0].has_mask, strict=True):
                image[:] = _varied(rng, image, has_mask)
        pairs = [
            _augmented(rng, image, has and (needs or rng.random() < reference_share))
            for f in drawn
            for image, has, needs in zip(f.images, f.has_reference, f.needs_reference, strict=True)
        ]
        packed, masks, touching, masked = (
            torch.from_numpy(array).to(device)
            for array in (
                np.stack([packed for packed, _ in pairs]),
                np.stack([mask for _, mask in pairs]),
                np.concatenate([frames.touching for frames in drawn]),
                np.concatenate([frames.has_mask for frames in drawn]),
            )
        )
        with mixed_precision(device):
            touch, *contact = network(packed)
        peak = touch.float().amax((1, 2, 3))
        parts = {"touch": functional.binary_cross_entropy_with_logits(peak, touching.float())}
        if contact and masked.any():
            truth = masks[masked, None].float() / 255
            parts |= _mask_losses(touch[masked].float(), contact[0][masked].float(), truth)
        return parts

    return losses


def _draw(rng: np.random.Generator, frames: TouchFrames, count: int) -> Array:
    """Rows of a batch, four in ten without contact however rare those are in the set."""
    wanted = rng.random(count) < 0.6
    classes = np.flatnonzero(frames.touching), np.flatnonzero(~frames.touching)
    return np.where(wanted, rng.choice(classes[0], count), rng.choice(classes[1], count))


def _centre_error(found: Tensor, truth: Tensor) -> Tensor:
    """Distance between the centroids, in radii; a lopsided outline costs little overlap."""
    area = truth.sum((1, 2, 3))
    offsets = []
    for axis in (2, 3):
        places = torch.arange(truth.shape[axis], device=truth.device)
        lines = (image.sum((1, 5 - axis)) + 1e-4 for image in (found, truth))
        ours, theirs = ((line * places).sum(1) / line.sum(1) for line in lines)
        offsets.append(ours - theirs)
    radii = (torch.stack(offsets).square().sum(0) + 1e-4).sqrt() / (area / torch.pi + 4).sqrt()
    return (radii.clamp(max=0.4) * (area > 0)).mean()


def _mask_losses(touch: Tensor, contact: Tensor, truth: Tensor) -> dict[str, Tensor]:
    found = contact.sigmoid()
    # Overlap weighs a small contact as much as a large one, which pixel losses do not.
    shared, total = ((image).sum((1, 2, 3)) for image in (found * truth, found + truth))
    cells = functional.max_pool2d(truth, 4)
    return {
        "centre": _centre_error(found, truth),
        "contact": 3 * functional.binary_cross_entropy_with_logits(contact, truth),
        "overlap": (1 - (2 * shared + 2) / (total + 2)).mean(),
        "where": functional.binary_cross_entropy_with_logits(touch, cells),
    }


def touch_logits(network: nn.Module, frames: TouchFrames, with_reference: bool) -> Array:
    """The network's verdict on each frame."""
    packed = [
        contact_input(
            *(
                np.ascontiguousarray(image[..., :3]),
                np.ascontiguousarray(image[..., 3:6]) if has else None,
            )
        )
        for image, has in zip(frames.images, frames.has_reference & with_reference, strict=True)
    ]
    device = next(network.parameters()).device
    with torch.no_grad():
        batches = torch.from_numpy(np.stack(packed)).split(64)
        peaks = [network.eval()(batch.to(device))[0].amax((1, 2, 3)) for batch in batches]
    return torch.cat(peaks).cpu().numpy()
