"""`tactile demo`: a simulated rig as real ROS nodes, recorded and reported."""

import os
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from threading import Event
from typing import Any

from std_srvs.srv import SetBool, Trigger

from tactile_core.errors import TactileError, unknown_name
from tactile_core.runtime import Graph, stop_requests
from tactile_drivers.recordings.footage import Shot
from tactile_tools.evaluation.evaluate import OUTPUT_NAMES
from tactile_tools.evaluation.stream import StreamLog
from tactile_tools.outputs import claim_folder
from tactile_tools.report.page import Section, Timeline, write_report
from tactile_tools.rig import load_rig
from tactile_tools.running import start_rig

_GLOBAL_TOPICS = ("clock", "tf", "tf_static", "diagnostics")
_PATIENCE_S = 120.0


@dataclass
class Stage:
    """A running rig that a demo's script directs."""

    graph: Graph
    nodes: dict[str, Any]
    stop: Event

    def wait(self, until: Callable[[], bool]) -> None:
        """Spin until the condition holds."""
        deadline_s = time.monotonic() + _PATIENCE_S
        self.graph.spin(lambda: until() or self.stop.is_set() or time.monotonic() > deadline_s)
        if self.stop.is_set():
            raise KeyboardInterrupt
        if time.monotonic() > deadline_s:
            raise TactileError("The demo stalled. The nodes' messages above say why.")

    def call(self, service: str, kind: Any = Trigger, **request: Any) -> None:
        """Call a service over DDS, as a user would, until it accepts."""
        caller = self.nodes["recorder"]
        client = caller.create_client(kind, f"{caller.get_namespace()}/{service}")
        self.wait(client.service_is_ready)
        for _ in range(100):
            reply = client.call_async(kind.Request(**request))
            self.wait(reply.done)
            if reply.result().success:
                return
        raise TactileError(f"{service} refused: {reply.result().message}")


@contextmanager
def staged(rig_name: str, bag: Path, overrides: Mapping[str, Any]) -> Iterator[Stage]:
    """Run a rig apart from any robot on the domain: even its /clock and /tf are its own."""
    os.environ.setdefault("ROS_AUTOMATIC_DISCOVERY_RANGE", "LOCALHOST")
    private = {"namespace": f"tactile_demo_{os.getpid()}", "record": str(bag.resolve())}
    rig = load_rig(rig_name, {**overrides, **private})
    rig.nodes[-1].parameters["strip_namespace"] = True
    for node in rig.nodes:
        node.remaps += [f"/{topic}:={rig.namespace_of()}/{topic}" for topic in _GLOBAL_TOPICS]
    with stop_requests() as stop, Graph() as graph:
        nodes = start_rig(graph, rig)
        nodes["recorder"].discover()
        yield Stage(graph, nodes, stop)


def _watch(touch_node: Any, title: str) -> StreamLog:
    """A log of what a live perception node concludes."""
    log = StreamLog(title)
    touch_node.observers.append(
        lambda rgb, result, latency_s: log.add(
            Shot(title, log.frames, result.stamp_s, rgb), result, latency_s
        )
    )
    return log


def _grip_episode(
    bag: Path, react: bool, overrides: Mapping[str, Any]
) -> tuple[bool, list[Section]]:
    title = "Policy on" if react else "Policy off after the first grip"
    lines = [Timeline(label) for label in ("weight (N)", "finger gap (mm)", "object has slid (mm)")]
    with staged("simulation", bag, overrides) as stage:
        gripper = stage.nodes["gripper"]
        world = gripper.world
        logs = [
            _watch(stage.nodes[f"{side}/touch"], f"{title}: {side} finger")
            for side in ("left", "right")
        ]

        def sample() -> None:
            values = (world.weight_n, world.opening_m * 1e3, world.slid_m * 1e3)
            for line, value in zip(lines, values, strict=True):
                line.add(world.time_s, value)

        gripper.every(0.02, sample)
        stage.wait(lambda: world.time_s > 0.6)
        stage.call("command_gate/enable", SetBool, data=True)
        stage.call("grip/start")
        if not react:
            stage.wait(lambda: world.lifted)
            stage.call("grip/stop")
        stage.wait(lambda: world.over)
    for log in logs:
        log.finish()
    figures = {
        "outcome": "fell" if world.fallen else "held",
        "slid_mm": round(world.slid_m * 1e3, 1),
    }
    return not world.fallen, [Section(title, figures, lines), *(log.section for log in logs)]


def grip_demo(out: Path, overrides: Mapping[str, Any]) -> dict[str, Any]:
    """An object gets heavier and slips: caught with the policy on, dropped with it off."""
    held, sections = _grip_episode(out / "bag", True, overrides)
    held_anyway, more = _grip_episode(out / "bag_policy_off", False, overrides)
    lead = "Simulated. Two gel fingers lift an object, which is then filled until it slips."
    write_report(out / "report.html", "Catching a slipping object", lead, sections + more)
    return {
        "policy_on": "held" if held else "fell",
        "policy_off": "held" if held_anyway else "fell",
    }


def touch_demo(out: Path, overrides: Mapping[str, Any]) -> dict[str, Any]:
    """One gel is pressed, sheared, slid on and twisted."""
    with staged("simulated_gel", out / "bag", {**overrides, "loop": False}) as stage:
        log = _watch(stage.nodes["touch"], "Simulated gel")
        stage.wait(lambda: stage.nodes["gel_driver"].finished)
    figures = log.finish()
    lead = "Simulated. A gel is pressed, pressed harder, sheared, slid on, twisted and released."
    write_report(out / "report.html", "Touch and slip", lead, [log.section])
    return figures


def guarded_move_demo(out: Path, overrides: Mapping[str, Any]) -> dict[str, Any]:
    """The workcell's tool goes down, through the gate, until its wrist feels the block."""
    lines = [Timeline(label) for label in ("tool height (mm)", "true contact force (N)")]
    section, forces_n = Section("Guarded move", timelines=lines), [0.0]
    with staged("workcell", out / "bag", overrides) as stage:
        world, policy = stage.nodes["workcell"].world, stage.nodes["guarded_move"].policy

        def sample() -> None:
            lines[0].add(world.data.time, world.tool.position_m[2] * 1e3)
            forces_n.append(world.contact_force_n())
            lines[1].add(world.data.time, forces_n[-1])

        stage.nodes["workcell"].every(0.01, sample)
        stage.wait(lambda: world.data.time > 0.5)
        section.add_picture("the camera, before", world.camera.capture(world.data)[0])
        stage.call("wrench/zero")
        zeroed_s = world.data.time
        stage.wait(lambda: world.data.time > zeroed_s + 0.1)
        stage.call("command_gate/enable", SetBool, data=True)
        stage.call("guarded_move/start")
        stage.wait(lambda: policy.state != "moving")
        ended_s = world.data.time
        stage.wait(lambda: world.data.time > ended_s + 1)
        section.add_picture("and after", world.camera.capture(world.data)[0])
    section.figures = {"outcome": policy.state, "peak_force_n": round(max(forces_n), 1)}
    lead = "Simulated. The tool is lowered until the wrist sensor feels the block."
    write_report(out / "report.html", "Guarded move", lead, [section])
    return section.figures


SCENES = {"grip": grip_demo, "touch": touch_demo, "guarded-move": guarded_move_demo}


def run_demo(
    scene: str, out: Path, overrides: Mapping[str, Any], overwrite: bool = False
) -> dict[str, Any]:
    """Play a scene, leave its bag and report in `out`, and return what happened."""
    if scene not in SCENES:
        raise unknown_name("scene", scene, SCENES)
    claim_folder(out, (*OUTPUT_NAMES, "bag_policy_off"), overwrite)
    return SCENES[scene](out, overrides)
