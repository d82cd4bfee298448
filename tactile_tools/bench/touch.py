"""The speed of touch, through Python and through DDS."""

import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import cycle, repeat
from pathlib import Path
from statistics import median
from typing import Any

from sensor_msgs.msg import Image
from tactile_manipulation.msg import Touch

from tactile_core.arrays import Array
from tactile_core.errors import TactileError
from tactile_core.images import write_png
from tactile_core.messages import header, image_message
from tactile_core.profiles import SensorProfile
from tactile_core.runtime import Graph
from tactile_core.stamps import seconds
from tactile_perception.touch.processor import TactileProcessor
from tactile_sim.gel.indenters import ball
from tactile_sim.gel.scripts import tour
from tactile_sim.gel.sensor import GelSensor, Load, SimulatedGel
from tactile_tools.bench.inputs import clip
from tactile_tools.bench.processes import add_probe, lone_rig, node_child
from tactile_tools.bench.timing import FPS, mean_ms, one_core
from tactile_tools.calibration.gel import Unit, calibrate_depth
from tactile_tools.rig import NodeSpec, Rig


def processor() -> dict[str, Any]:
    """Touch, ellipses and slip per frame on one core, beside PyTouch's design."""
    from tactile_tools.bench.baselines import PyTouchDesign

    figures: dict[str, Any] = {}
    with one_core():
        for name, markers in (("plain_gel", False), ("dotted_gel", True)):
            reference, frames = clip(markers)
            baseline_ms = mean_ms(PyTouchDesign(reference).process, frames[::10])
            ours_ms = mean_ms(TactileProcessor("generic", reference).process, frames)
            figures[name] = {
                "ms": ours_ms,
                "pytouch_ms": baseline_ms,
                "times_faster": round(baseline_ms / ours_ms, 1),
            }
        with tempfile.TemporaryDirectory() as folder:
            _calibrate(folder, reference)
            full = TactileProcessor(
                "generic", reference, serial="bench", calibration_dir=folder, shear=True
            )
            ours_ms = mean_ms(full.process, frames)
        figures["with_shape_and_shear"] = {
            "ms": ours_ms,
            "times_faster": round(baseline_ms / ours_ms, 1),
        }
    return figures


def _calibrate(folder: str, reference: Array) -> None:
    """A depth calibration, made as a user would make it."""
    gel = SimulatedGel(SensorProfile(), markers=True, seed=7)
    presses = [gel.frame(Load(ball(0.004), 8e-4, x_m, 0.002)) for x_m in (-0.005, 0.0, 0.005)]
    for name, rgb in zip(("reference", "a", "b", "c"), (reference, *presses), strict=True):
        write_png(Path(folder, f"{name}.png"), rgb)
    calibrate_depth(Unit("bench", Path(folder), folder=folder), 0.008)


def simulator() -> dict[str, Any]:
    """Frames a second at 160x120 on one core, with a contact in each."""
    loads = [moment.load for moment in tour(FPS) if moment.load]
    figures = {}
    with one_core():
        for name, markers in (("dotted_fps", True), ("with_shadows_fps", False)):
            sensor = GelSensor.typical((160, 120), 1.25e-4, markers)
            figures[name] = round(1e3 / mean_ms(lambda load, _, s=sensor: s.render(load), loads))  # type: ignore[misc]
    return figures


class _Sensor:
    """Feeds one node's process with frames, and times its answers."""

    def __init__(self, graph: Graph, stack: ExitStack, rig: Rig) -> None:
        reference, frames = clip(markers=True)
        self._frames: Iterator[Array] = repeat(reference)
        self.sent, self.delays_s = 0, list[float]()
        node = add_probe(graph, rig)
        self._images = node.create_publisher(Image, "image_raw", 30)
        node.create_subscription(Touch, "touch", self._answered, 200)
        self.child = stack.enter_context(node_child(rig, rig.nodes[0]))
        began_s = self.child.began_s
        while not self.delays_s:
            if time.monotonic() - began_s > 20:
                raise TactileError("A node under test never answered. Its messages above say why.")
            self.send()
            graph.executor.spin_once(0.01)
        self.start_up_s = round(time.monotonic() - began_s, 2)
        self._frames = cycle([reference] * 30 + frames)

    def send(self) -> None:
        message = image_message(next(self._frames), header(0, "gel"))
        message.header = header(time.monotonic(), "gel")
        self._images.publish(message)
        self.sent += 1

    def _answered(self, touch: Touch) -> None:
        self.delays_s.append(time.monotonic() - seconds(touch.header.stamp))


def _streamed(kinds: list[str], frames: int) -> list[dict[str, Any]]:
    rigs = [lone_rig(NodeSpec(kind, "touch")) for kind in kinds]
    with Graph() as graph, ExitStack() as stack:
        sensors = [_Sensor(graph, stack, rig) for rig in rigs]
        graph.spin_for(0.5)
        for sensor in sensors:
            sensor.sent, sensor.delays_s = 0, []
            sensor.child.core_percent()
        turns = cycle(sensors)
        timer = graph.nodes[0].create_timer(1 / FPS / len(sensors), lambda: next(turns).send())
        graph.spin(lambda: sensors[-1].sent >= frames)
        timer.cancel()
        graph.spin_for(0.5)
        return [
            {
                "median_ms": round(1e3 * median(sensor.delays_s), 3),
                "sent": sensor.sent,
                "answered": len(sensor.delays_s),
                "start_up_s": sensor.start_up_s,
                "memory_mb": sensor.child.memory_mb(),
                "core_percent": sensor.child.core_percent(),
            }
            for sensor in sensors
        ]


def node() -> dict[str, Any]:
    """Frame to Touch message between processes at 60 fps, beside a node that only replies."""
    echo, touch = _streamed(["tactile_tools.bench.echo:Echo", "touch"], 900)
    return {
        "touch": touch,
        "echo": echo,
        "times_the_echo": round(touch["median_ms"] / echo["median_ms"], 2),
    }


def four_sensors() -> dict[str, Any]:
    """Four nodes at 60 fps each for 30 s."""
    nodes = _streamed(["touch"] * 4, 1800)
    sent, answered = (sum(figures[key] for figures in nodes) for key in ("sent", "answered"))
    return {"sent": sent, "answered": answered, "median_ms": max(n["median_ms"] for n in nodes)}
