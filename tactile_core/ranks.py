"""Training in several processes under `torchrun`. Needs torch; no node imports it."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta

import torch
from torch import Tensor, distributed

_PATIENCE = timedelta(hours=6)  # one rank may make its data long before another


@contextmanager
def joined() -> Iterator[int]:
    """Meet the other ranks, and give this one's number."""
    if torch.cuda.is_available():
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    distributed.init_process_group(timeout=_PATIENCE)
    try:
        yield rank()
    finally:
        distributed.destroy_process_group()


def rank() -> int:
    """0 without `torchrun`."""
    return distributed.get_rank() if distributed.is_initialized() else 0


def from_first[T](value: T) -> T:
    """The first rank's value."""
    values = [value]
    if distributed.is_initialized():
        distributed.broadcast_object_list(values)
    return values[0]


def average_gradients(weights: Sequence[Tensor]) -> None:
    """Over all ranks, in one exchange."""
    if distributed.is_initialized():
        flat = torch.cat(
            [(torch.zeros_like(w) if w.grad is None else w.grad).flatten() for w in weights]
        )
        distributed.all_reduce(flat)
        for weight, part in zip(weights, flat.split([w.numel() for w in weights]), strict=True):
            weight.grad = torch.empty_like(weight).copy_(
                part.view(weight.shape) / distributed.get_world_size()
            )
