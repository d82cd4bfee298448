"""Demos of gels and of the wrist sensor."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from std_srvs.srv import SetBool

from tactile_drivers.recordings.footage import Shot
from tactile_tools.demos.stage import staged
from tactile_tools.evaluation.stream import StreamLog
from tactile_tools.report.page import Section, Timeline, write_report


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
        stage.zero_and_enable()
        stage.call("guarded_move/start")
        stage.wait(lambda: policy.state != "moving")
        stage.wait_s(1)
        section.add_picture("and after", world.camera.capture(world.data)[0])
    section.figures = {"outcome": policy.state, "peak_force_n": round(max(forces_n), 1)}
    lead = "Simulated. The tool is lowered until the wrist sensor feels the block."
    write_report(out / "report.html", "Guarded move", lead, [section])
    return section.figures
