"""The training loop and export that every model shares. Needs torch; no node imports it."""

import math
import os
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import onnx
import torch
from torch import Tensor, nn
from torch.utils.data import DataLoader
from torch.utils.tensorboard import SummaryWriter
from tqdm import tqdm

from tactile_core import ranks
from tactile_core.arrays import Array
from tactile_core.errors import TactileError
from tactile_core.models import Model, ModelCard, write_card

_CHECKPOINT_EVERY_S = 30.0
_WARM_UP = 0.03  # share of the steps over which the learning rate rises
_MAX_DRAWERS = 12

# Draws a batch with the given generator, and returns the named losses to be summed.
Losses = Callable[[np.random.Generator], dict[str, Tensor]]
Batch = Sequence[Array | Sequence[Array]]


@dataclass(frozen=True)
class Batched:
    """`Losses` in two halves, so that other processes can draw batches while a GPU learns."""

    draw: Callable[[np.random.Generator], Batch]
    losses: Callable[..., dict[str, Tensor]]  # takes the batch's arrays as tensors


@dataclass(frozen=True)
class Schedule:
    """How long and how fast to train."""

    steps: int
    learning_rate: float
    seed: int = 0
    device: str = "cpu"
    weight_decay: float = 0.01
    seconds: float | None = None  # of processor time, in place of `steps`, to compare designs


def pick_device(name: str) -> str:
    """Resolve `auto`, and refuse CUDA where there is none."""
    if name.startswith("cuda") and not torch.cuda.is_available():
        raise TactileError("PyTorch sees no CUDA device here. Use --device cpu.")
    if name == "auto":
        return "cuda" if torch.cuda.is_available() else "cpu"
    return name


def fit(
    network: nn.Module, losses: Losses | Batched, schedule: Schedule, run_dir: Path | None
) -> None:
    """Train with AdamW and a cosine decay, resuming from `run_dir` if it holds a checkpoint.

    Each step's batch depends only on the seed and the step, so a resumed run ends with the
    weights of an uninterrupted one.
    """
    network.to(schedule.device)
    trained = [parameter for parameter in network.parameters() if parameter.requires_grad]
    optimiser = torch.optim.AdamW(trained, weight_decay=schedule.weight_decay, fused=True)
    checkpoint = run_dir / "checkpoint.pt" if run_dir else None
    first, done = 0, 0.0
    saved = None
    if checkpoint and checkpoint.exists():
        saved = torch.load(checkpoint, map_location="cpu", weights_only=True)
    if saved := ranks.from_first(saved):
        network.load_state_dict(saved["network"])
        optimiser.load_state_dict(saved["optimiser"])
        first, done = saved["step"], saved.get("done", 0.0)
    curves = SummaryWriter(str(run_dir / "curves"), purge_step=first) if run_dir else None
    saved_s = time.monotonic()
    _set_training(network)
    steps = range(first, schedule.steps)
    progress = tqdm(steps, "training", schedule.steps, initial=first, leave=False, disable=None)
    began_s = time.process_time() - done * (schedule.seconds or 0)
    lessons = _each_steps_losses(losses, steps, schedule)
    for step in progress:
        if done == 1:
            break
        done = (step + 1) / schedule.steps
        if schedule.seconds:
            done = ranks.from_first(min((time.process_time() - began_s) / schedule.seconds, 1))
        rate = min(done / _WARM_UP, 0.505 + 0.495 * math.cos(math.pi * done))
        optimiser.param_groups[0]["lr"] = schedule.learning_rate * rate
        parts = next(lessons)
        optimiser.zero_grad()
        torch.stack(list(parts.values())).sum().backward()
        ranks.average_gradients(trained)
        nn.utils.clip_grad_norm_(trained, 2.0)
        optimiser.step()
        if curves and step % 10 == 0:
            for name, value in parts.items():
                curves.add_scalar(f"loss/{name}", value.item(), step)
        if checkpoint and (time.monotonic() - saved_s > _CHECKPOINT_EVERY_S or done == 1):
            state = {"network": network.state_dict(), "optimiser": optimiser.state_dict()}
            torch.save({**state, "step": step + 1, "done": done}, checkpoint.with_suffix(".part"))
            checkpoint.with_suffix(".part").replace(checkpoint)
            saved_s = time.monotonic()
    if curves:
        curves.close()
    network.eval()


def _drawers(device: str) -> int:
    """Without a GPU, the cores are better spent on the network."""
    cores = len(os.sched_getaffinity(0)) // int(os.environ.get("LOCAL_WORLD_SIZE", 1))
    return 0 if device == "cpu" else min(max(cores - 1, 0), _MAX_DRAWERS)


def _each_steps_losses(
    losses: Losses | Batched, steps: range, schedule: Schedule
) -> Iterator[dict[str, Tensor]]:
    rank = ranks.rank()

    def generator(step: int) -> np.random.Generator:
        return np.random.default_rng([schedule.seed, step, rank])

    if not isinstance(losses, Batched):
        yield from map(losses, map(generator, steps))
        return
    if drawers := _drawers(schedule.device):
        cv2.setNumThreads(1)  # its threads would not survive the fork
    for batch in DataLoader[int](
        steps,  # type: ignore[arg-type]
        batch_size=None,
        collate_fn=lambda step: on_device("cpu", *losses.draw(generator(step))),  # type: ignore[arg-type]
        num_workers=drawers,
        multiprocessing_context="fork" if drawers else None,  # to share the data, not copy it
        pin_memory=schedule.device != "cpu",
    ):
        yield losses.losses(*(part.to(schedule.device, non_blocking=True) for part in batch))


def _set_training(network: nn.Module) -> None:
    """Training mode, except that a frozen batch norm keeps its statistics."""
    network.train()
    for module in network.modules():
        normalises = isinstance(module, nn.modules.batchnorm._BatchNorm)
        if normalises and any(not weight.requires_grad for weight in module.parameters()):
            module.eval()


def on_device(device: str, *arrays: Array | Sequence[Array]) -> list[Tensor]:
    """Arrays, or lists to stack, as tensors. Images get the layout that trains fastest."""
    tensors = [torch.from_numpy(np.ascontiguousarray(array)).to(device) for array in arrays]
    return [t.contiguous(memory_format=torch.channels_last) if t.ndim == 4 else t for t in tensors]


def mixed_precision(device: str) -> torch.autocast:
    """bfloat16 where the hardware has it, which about doubles the speed."""
    kind = torch.device(device).type
    native = torch.cuda.is_bf16_supported if kind == "cuda" else torch.cpu._is_avx512_bf16_supported
    return torch.autocast(kind, torch.bfloat16, enabled=native())


def export(
    network: nn.Module,
    example: Array | Sequence[Array],
    outputs: Sequence[str],
    card: ModelCard,
    path: Path,
    free_axes: Sequence[int] = (),
) -> None:
    """Write the model file and its card, once ONNX Runtime agrees with torch on `example`.

    The input may have any length along `free_axes`.
    """
    network.cpu().eval()
    examples = [example] if isinstance(example, np.ndarray) else example
    draft = path.with_suffix(".part")
    with warnings.catch_warnings(action="ignore"):
        # The tracing exporter, unfolded, keeps torch's names: fine-tuning reads weights by them.
        torch.onnx.export(
            network,
            tuple(map(torch.from_numpy, examples)),
            draft,
            input_names=[f"input{place or ''}" for place in range(len(examples))],
            output_names=list(outputs),
            opset_version=17,
            dynamic_axes={"input": {axis: f"axis{axis}" for axis in free_axes}},
            do_constant_folding=False,
            dynamo=False,
        )
    graph = onnx.load(draft, format="protobuf")
    onnx.helper.set_model_props(graph, card.as_metadata())
    draft.write_bytes(graph.SerializeToString())
    with torch.no_grad():
        expected = network(*map(torch.from_numpy, examples))
    for ours, theirs in zip(expected, Model(draft, card.task).run(*examples), strict=True):
        if not np.allclose(ours.numpy(), theirs, rtol=1e-3, atol=1e-3):
            raise TactileError(f"The export in {draft} disagrees with torch, so it was not kept.")
    write_card(graph, card, path)


def load_weights(network: nn.Module, path: Path) -> None:
    """Put a model file's weights back into the network that it was exported from."""
    graph = onnx.load(path).graph
    stored = {
        t.name: torch.from_numpy(onnx.numpy_helper.to_array(t).copy()) for t in graph.initializer
    }
    # The exporter stores equal tensors once and aliases the rest.
    aliases = (node for node in graph.node if node.op_type == "Identity")
    stored |= {node.output[0]: stored[node.input[0]] for node in aliases if node.input[0] in stored}
    missing = {name for name, _ in network.named_parameters()} - set(stored)
    if missing:
        raise TactileError(f"{path} lacks the weights '{min(missing)}': it has another layout.")
    network.load_state_dict(stored, strict=False)


def freeze_all_but(network: nn.Module, layers: Sequence[nn.Module]) -> None:
    """Leave only these layers to be trained."""
    network.requires_grad_(False)
    for layer in layers:
        layer.requires_grad_(True)


def calibrate(head: nn.Module, logits: Array, labels: Array) -> None:
    """Scale a logit's last layer so that its probabilities match how often it is right."""
    if labels.all() or not labels.any():  # one class, or none, says nothing of the scale
        return
    scales = np.geomspace(0.3, 2, 40)
    signed = np.where(labels, -logits, logits)
    best = scales[np.logaddexp(0, scales[:, None] * signed).mean(1).argmin()]
    with torch.no_grad():
        for weights in head.parameters():
            weights.mul_(best)
