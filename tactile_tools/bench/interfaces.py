"""Every feature through Python, its node and the command line; every node and command at rest."""

import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.qos import qos_profile_sensor_data

from tactile_core.errors import TactileError
from tactile_core.node import DIAGNOSE_EVERY_S
from tactile_core.runtime import Graph
from tactile_drivers.recordings.writer import BagWriter
from tactile_tools.bench.features import FEATURES, Feature, Touch
from tactile_tools.bench.processes import add_probe, lone_rig, node_child, timed_command
from tactile_tools.bench.timing import mean_ms, one_core
from tactile_tools.rig import NODE_TYPES, NodeSpec
from tactile_tools.specimens import specimen

_TEN_TIMES_ZOOM = 3.2
_INPUTS, _PATIENCE_S = 120, 30.0


def _python_ms(feature: Feature) -> float:
    count = iter(range(10**9))  # the passes must not turn its clock back
    with one_core():
        return mean_ms(lambda *_: feature.call(next(count)), range(_INPUTS // 3))


def node_figures(feature: Feature, inputs: int = _INPUTS) -> dict[str, float]:
    """Each input goes once the last is answered, and is timed from its sending to its answer."""
    rig, delays_s = lone_rig(NodeSpec(feature.node, feature.node, feature.values)), list[float]()
    with Graph() as graph, node_child(rig, rig.nodes[0]) as process:
        probe, answers_s = add_probe(graph, rig), list[float]()
        topic, kind = feature.answer
        probe.create_subscription(
            kind,
            topic,
            lambda _: answers_s.append(time.monotonic()),
            qos_profile_sensor_data,
            raw=True,
        )
        outputs = {name: probe.publisher(type(sent), name) for name, sent in feature.messages(0)}
        index = 0
        while len(delays_s) < inputs and time.monotonic() - process.began_s < _PATIENCE_S:
            messages, index = list(feature.messages(index)), index + 1
            answers_s.clear()
            sent_s = time.monotonic()
            for name, message in messages:
                outputs[name].publish(message)
            if graph.spin(lambda: bool(answers_s), 0.002, 0.5):
                delays_s.append(answers_s[0] - sent_s)
        if not delays_s:
            raise TactileError(f"{feature.node} never answered. Its messages above say why.")
        return {"ms": round(1e3 * median(delays_s), 2), "memory_mb": process.memory_mb()}


def recorded(feature: Feature, count: int, bag: Path) -> Path:
    """A bag of that many inputs."""
    with BagWriter(bag) as writer:
        for index in range(count):
            for topic, message in feature.messages(index):
                writer.write(f"/{topic}", round(feature.stamp_s(index) * 1e9), message)
    return bag


def eval_figures(feature: Feature, count: int) -> dict[str, float]:
    """`tactile eval` on that many inputs, start-up included."""
    with TemporaryDirectory() as folder:
        bag = recorded(feature, count, Path(folder, "in"))
        words = ("eval", str(bag), "--out", f"{folder}/out", *feature.eval_arguments)
        return {"inputs": count, **timed_command(*words)}


def feature_figures(name: str) -> dict[str, Any]:
    """On its usual input, and on ten times the pixels or points, or a bag ten times as long."""
    kind, large = FEATURES[name], dict[str, Any]()
    with TemporaryDirectory() as scratch:
        feature = kind(1.0, Path(scratch))
        usual = {"python_ms": _python_ms(feature), "node": node_figures(feature)}
        for figures, times in ((usual, 1), (large, 10)) if kind.recorded else ():
            figures["eval"] = eval_figures(feature, times * kind.recorded)
        if kind.zooms:
            feature = kind(_TEN_TIMES_ZOOM, Path(scratch))
            large |= {"python_ms": _python_ms(feature), "node": node_figures(feature)}
    return {"usual": usual, "ten_times": large}


def interfaces() -> dict[str, Any]:
    """That for every feature."""
    return {name: feature_figures(name) for name in FEATURES}


def evaluation() -> dict[str, Any]:
    """`tactile eval` on a 60 fps gel's bag, and on one ten times as long."""
    feature, figures = Touch(1.0, Path()), {}
    for duration_s in (30, 300):
        run = eval_figures(feature, round(duration_s * feature.rate_hz))
        figures[f"{duration_s}_s_bag"] = run | {"times_real_time": round(duration_s / run["s"], 1)}
    return figures


def resting_figures(kind: str) -> dict[str, float]:
    """A node that gets no input, and to which nothing listens but for its diagnostics."""
    with TemporaryDirectory() as scratch, Graph() as graph:
        rig, heard_s = lone_rig(specimen(kind, Path(scratch))), list[float]()

        def hear(array: DiagnosticArray) -> None:
            heard_s.extend(time.monotonic() for s in array.status if s.name.endswith(kind))

        add_probe(graph, rig).subscribe(DiagnosticArray, "/diagnostics", hear, required=False)
        with node_child(rig, rig.nodes[0]) as process:
            if not graph.spin(lambda: bool(heard_s), timeout_s=_PATIENCE_S):
                raise TactileError(f"{kind} did not start. Its messages above say why.")
            process.core_percent()
            graph.spin_for(3)
            return {
                "start_up_s": round(heard_s[0] - process.began_s - DIAGNOSE_EVERY_S, 2),
                "idle_core_percent": process.core_percent(),
                "memory_mb": process.memory_mb(),
            }


def nodes() -> dict[str, Any]:
    """That for every type of node."""
    return {kind: resting_figures(kind) for kind in NODE_TYPES}


def commands() -> dict[str, Any]:
    """The commands that `interfaces` does not time, start-up included."""
    with TemporaryDirectory() as folder:
        gel = Touch(1.0, Path(folder))
        short, long = (str(recorded(gel, n, Path(folder, str(n)))) for n in (600, 6000))
        runs = {
            "help": ("--help",),
            "devices": ("devices",),
            "inspect_600_frames": ("inspect", short),
            "inspect_6000_frames": ("inspect", long),
            "score_2_pegs": ("score", "peg", "--episodes", "2"),
            "score_20_pegs": ("score", "peg", "--episodes", "20"),
            "demo": ("demo", "--out", f"{folder}/demo"),
        }
        return {name: timed_command(*words) for name, words in runs.items()}
