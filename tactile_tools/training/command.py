"""The arguments of `tactile train`. Importing this does not import torch."""

import os
from dataclasses import fields, replace
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from tactile_core.errors import TactileError
from tactile_tools.arguments import Arguments, Commands, add_out, add_ray, bounded

_TAKE_SETTINGS = ("tool-flow", "multimodal", "peg", "foot-tilt", "foot-edge")


def _train(args: Arguments) -> Any:
    from tactile_tools.training.job import Job

    given: dict[str, Any] = {
        field.name: getattr(args, field.name) for field in fields(Job) if field.name != "settings"
    }
    given.update(data=tuple(args.data), only=tuple(args.only), settings=args.overrides)
    if args.overrides and args.model not in _TAKE_SETTINGS:
        raise TactileError(f"{args.model} takes no name:=value.")
    if args.steps == 0 and args.model != "peg":
        raise TactileError("Only peg can do with --steps 0.")
    if args.minutes and args.model.startswith(("peg", "foot")):
        raise TactileError(f"{args.model} takes no --minutes.")
    job = Job(**given)
    name = job.model.replace("-", "_")
    train = getattr(import_module(f"tactile_tools.training.{name}"), f"train_{name}")
    if int(os.environ.get("WORLD_SIZE", 1)) == 1:
        return train(job)
    if job.model == "peg":
        raise TactileError("peg practises in one process. Run it without torchrun.")
    from tactile_core.ranks import joined

    with joined() as rank, TemporaryDirectory() as scratch:
        # Every rank takes the same steps, so that they meet in each; only the first keeps files.
        result = train(replace(job, out=Path(scratch)) if rank else job)
    return None if rank else result


def add_train(commands: Commands) -> None:
    """Add the subcommand."""
    train = commands.add(
        "train",
        _train,
        "train, export and score a model; run it again to resume",
        "a topic, a frame or the task",
    )
    add = train.add_argument
    add(
        "model",
        choices=(
            "touch",
            "slip",
            "segmenter",
            "grasp",
            "classifier",
            "tool-flow",
            "multimodal",
            "peg",
            "cloth",
            "foot-tilt",
            "foot-edge",
        ),
    )
    add(
        "data",
        nargs="*",
        type=Path,
        help="recordings, or for segmenter and grasp, folders of meshes (default: simulation)",
    )
    add_out(train)
    add_ray(train)
    add("--only", nargs="+", default=[], metavar="GLOB", help="paths of a CSV list to use")
    add(
        "--architecture",
        help="touch: joint or resnet18; slip: window, resnet18 or resnet3d; "
        "segmenter: votes or mask-rcnn; grasp: fcn or gqcnn; tool-flow: flow, direct, or an "
        "ablation; multimodal: experts or mlp; peg: trpo, ppo or a2c",
    )
    add(
        "--from",
        dest="start",
        metavar="START",
        help="pretrained (the default with data), scratch, or a model file",
    )
    add("--layers", choices=("last", "few", "all"), help="which layers to train")
    add(
        "--steps", type=bounded(int, 0, 1e7), help="batches to train on; for peg, steps to practise"
    )
    add(
        "--minutes",
        type=bounded(float, 0.01, 1e5),
        help="processor time, in place of --steps",
    )
    add("--cache", type=Path, metavar="DIR", help="keep simulated scenes here, for other jobs too")
    add(
        "--simulated",
        type=bounded(int, 0, 5e5),
        metavar="N",
        help="simulated frames (touch), clips (slip) or scenes to add",
    )
    add("--frames", type=bounded(int, 2, 128), help="clip length of the slip ResNets (default: 12)")
    add("--folds", type=bounded(int, 0, 1000), default=0, help="cross-validate first")
    add(
        "--split",
        choices=("sensor", "sequence", "object", "frame", "day", "surface"),
        default="sequence",
        help="what folds keep apart",
    )
    add(
        "--experiment",
        choices=("joint", "reference", "size", "light", "methods", "windows", "shuffled"),
        help="run one of a paper's comparisons instead",
    )
    add("--seed", type=bounded(int, 0, 1e4), default=0)
    add("--device", default="auto", choices=("auto", "cpu", "cuda"))
