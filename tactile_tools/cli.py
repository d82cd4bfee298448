"""The `tactile` command. Each subcommand imports only what it needs, to start quickly."""

import argparse
import ctypes
import json
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tactile_core.errors import TactileError
from tactile_tools.arguments import Arguments, Commands, add_out, add_ray, bounded
from tactile_tools.calibration.command import add_calibrate
from tactile_tools.demos import SCENES, run_demo
from tactile_tools.scoring.tasks import TASKS, score
from tactile_tools.training.command import add_train
from tactile_tools.workers import on_cluster

_INTERRUPTED = 130
_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4  # from malloc.h


def show(result: Any, as_json: bool) -> None:
    """Print a command's result, as JSON or as indented `name: value` lines."""
    if as_json:
        print(json.dumps(result, indent=2))
    else:
        import yaml

        print(yaml.safe_dump(json.loads(json.dumps(result)), sort_keys=False, width=100), end="")


def _demo(args: Arguments) -> Any:
    from tactile_tools.outputs import unused

    out = args.out or unused(Path("out") / args.scene)
    return run_demo(args.scene, out, args.overrides, args.overwrite) | {
        "report": str(out / "report.html")
    }


def _run(args: Arguments) -> None:
    from tactile_tools.rig import load_rig
    from tactile_tools.running import run_rig

    run_rig(load_rig(args.rig, args.overrides))


def _node(args: Arguments) -> None:
    from tactile_tools.running import run_node

    run_node(args.type, args.ros_args)


def _call(args: Arguments) -> Any:
    from tactile_tools.remote import call_service

    return call_service(args.service, args.value and args.value == "true")


def _status(args: Arguments) -> Any:
    from tactile_tools.remote import rig_status

    return rig_status()


def _devices(args: Arguments) -> Any:
    from tactile_tools.devices import attached_devices

    devices = attached_devices()
    return devices if devices or args.json else {"devices": "none attached"}


def _inspect(args: Arguments) -> Any:
    from tactile_tools.inspection import inspect_bag

    return inspect_bag(args.bag)


def _eval(args: Arguments) -> Any:
    from tactile_tools.evaluation.evaluate import evaluate, evaluate_many

    named = {name: value for name in ("profile", "reference") if (value := getattr(args, name))}
    if len(args.inputs) > 1:
        if args.labels:
            raise TactileError("--labels fits one recording. Evaluate each by itself.")
        return evaluate_many(
            args.inputs, args.out, named | args.overrides, args.topic, args.fps, args.overwrite
        )
    summary = evaluate(
        args.inputs[0],
        args.out,
        named | args.overrides,
        args.topic,
        args.labels,
        args.fps,
        args.overwrite,
    )
    if summary["interrupted"]:
        raise KeyboardInterrupt
    return summary | {"report": str(args.out / "report.html")}


def _collect(args: Arguments) -> Any:
    from tactile_tools.collecting import collect

    return collect(args.out, args.topic, args.count, args.period_s, args.overwrite)


def _score(args: Arguments) -> Any:
    return score(
        args.task, args.episodes, args.seed, args.policy, args.data, args.only, args.overrides
    )


def _export(args: Arguments) -> Any:
    from tactile_tools.export.firmware import export_model

    return export_model(args.model, args.out, args.language, args.overwrite)


def _bench(args: Arguments) -> Any:
    from tactile_tools.bench.suite import run_benchmarks

    return run_benchmarks(args.names)


def build_parser() -> argparse.ArgumentParser:
    """All of the command line."""
    parser = argparse.ArgumentParser("tactile", description="Touch for robots, on ROS 2.")
    commands = Commands(parser, "command")

    demo = commands.add("demo", _demo, "run a simulated rig, and report", "a parameter of its rig")
    demo.add_argument("scene", nargs="?", default="pick", help=", ".join(SCENES))
    add_out(demo, required=False)

    run = commands.add("run", _run, "start a rig in one process", "a parameter, as in ros2 launch")
    run.add_argument("rig", help="a shipped rig's name, or a file")

    node = commands.add("node", _node, "start one node, with --ros-args")
    node.add_argument("type", help="a node type, such as touch")

    call = commands.add("call", _call, "call a service of a running rig")
    call.add_argument("service", help="such as wrench/zero or command_gate/enable")
    call.add_argument("value", nargs="?", type=str.lower, choices=("true", "false"))
    commands.add("status", _status, "show each running node's diagnostics")
    commands.add("devices", _devices, "list attached cameras and serial ports")
    commands.add("inspect", _inspect, "say what a bag holds").add_argument("bag", type=Path)

    evaluate = commands.add(
        "eval", _eval, "judge every frame of a recording", "a parameter of a perception node"
    )
    evaluate.add_argument(
        "inputs",
        nargs="+",
        metavar="input",
        type=Path,
        help="a bag, video, image folder, depth file, or CSV of wrenches or pads",
    )
    add_out(evaluate)
    add_ray(evaluate)
    evaluate.add_argument("--profile", help="the sensor's profile (default: generic)")
    evaluate.add_argument("--reference", help="an image of the untouched gel")
    evaluate.add_argument(
        "--topic", action="append", default=[], help="an image topic (default: all)"
    )
    evaluate.add_argument("--labels", type=Path, help="a CSV of touch and slip to score against")
    evaluate.add_argument(
        "--fps",
        type=bounded(float, 0, 1000),
        default=0.0,
        help="of a folder (default: 30), video or CSV",
    )

    collect = commands.add("collect", _collect, "record touch examples from a live sensor")
    add_out(collect)
    collect.add_argument("--topic", default="image_raw")
    collect.add_argument("--count", type=bounded(int, 1, 1e4), default=25, help="frames per class")
    collect.add_argument(
        "--period-s", type=bounded(float, 0, 60), default=0.3, help="between frames"
    )

    add_calibrate(commands)
    add_train(commands)

    trials = commands.add(
        "score",
        _score,
        "trials in simulation, or on labelled data",
        "a parameter of what is scored",
    )
    trials.add_argument("task", help=", ".join(TASKS))
    trials.add_argument(
        "--episodes", type=bounded(int, 1, 1e6), default=20, help="simulated trials"
    )
    add_ray(trials)
    trials.add_argument("--seed", type=bounded(int, 0, 2**31), default=0)
    trials.add_argument("--policy", default="default", help="a baseline, such as off")
    trials.add_argument("--data", type=Path, help="a CSV list of real recordings")
    trials.add_argument(
        "--only", nargs="+", default=[], metavar="GLOB", help="paths of --data to use"
    )

    export = commands.add("export", _export, "write a foot model for a microcontroller")
    export.add_argument("model", type=Path, help="from `tactile train foot-tilt` or `foot-edge`")
    export.add_argument("--language", choices=("micropython", "c"), default="micropython")
    add_out(export)

    bench = commands.add("bench", _bench, "time the suite beside its baselines")
    bench.add_argument("names", nargs="*", metavar="NAME", help="which benchmarks (default: all)")
    return parser


def _keep_freed_memory() -> None:
    """Else glibc returns each frame's buffers to the kernel, and faults them in again."""
    mallopt = ctypes.CDLL(None).mallopt
    mallopt(_M_MMAP_MAX, 0)
    mallopt(_M_TRIM_THRESHOLD, 256 << 20)


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command; return 0, 2 for bad input, or 130 after Ctrl-C."""
    # Frames are small: thread pools only add wake-ups, and take cores from other nodes.
    for name in ("OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):
        os.environ.setdefault(name, "1")
    os.environ.setdefault("OPENCV_LOG_LEVEL", "ERROR")
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    words = list(sys.argv[1:] if argv is None else argv)
    cut = words.index("--ros-args") if "--ros-args" in words else len(words)
    pairs = [word for word in words[:cut] if ":=" in word and not word.startswith("-")]
    parser = build_parser()
    args = parser.parse_args([word for word in words[:cut] if word not in pairs])
    args.overrides, args.ros_args = dict(pair.split(":=", 1) for pair in pairs), words[cut:]
    if (pairs and not args.takes_overrides) or (args.ros_args and args.action is not _node):
        parser.error(f"this command does not take {(pairs or args.ros_args)[0]}")
    if args.action in (_run, _node, _eval, _demo, _bench):
        _keep_freed_memory()
    try:
        with on_cluster(getattr(args, "ray", "")):
            result = args.action(args)
        if result is not None:
            show(result, args.json)
    except (TactileError, OSError) as error:
        print(f"tactile: {error}", file=sys.stderr)
        return 2
    except ModuleNotFoundError as error:
        extras = "the `train` extra to train or benchmark; else ROS 2, or the `ros` extra"
        print(f"tactile: {error.name} is not installed. Install {extras}.", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("tactile: interrupted. What was written so far is valid.", file=sys.stderr)
        return _INTERRUPTED
    return 0
