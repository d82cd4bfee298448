"""Demos of the learned policies."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import cv2

from manipulation_policies.episode import RUNNING
from tactile_core.arrays import Array
from tactile_core.images import resized
from tactile_sim.tool_use.world import LENS
from tactile_tools.demos.stage import Stage, staged
from tactile_tools.report.page import Section, Timeline, write_report


def film(
    robot: Any,
    period_s: float,
    shoot: Callable[[], Array],
    lines: Mapping[str, Callable[[], float]],
) -> tuple[list[Array], list[Timeline]]:
    """From now on, keep a frame and a sample of each line every `period_s` of simulated time."""
    frames: list[Array] = []
    timelines, began_s = [Timeline(label) for label in lines], robot.time_s

    def sample() -> None:
        for timeline, value in zip(timelines, lines.values(), strict=True):
            timeline.add(robot.time_s - began_s, value())
        if robot.time_s - began_s >= len(frames) * period_s:
            frames.append(shoot())

    robot.every(0.02, sample)
    return frames, timelines


def report(
    out: Path,
    title: str,
    lead: str,
    figures: dict[str, Any],
    filmed: tuple[list[Array], list[Timeline]],
    fps: float,
) -> dict[str, Any]:
    """One section with an animation."""
    section = Section(title, figures, filmed[1])
    section.add_animation("what happened", filmed[0], fps, out / "animation.gif")
    write_report(out / "report.html", title, f"Simulated. {lead}", [section])
    return figures


def run_until_over(
    stage: Stage, node: str, episode: Any, done: Callable[[], bool] = lambda: False
) -> None:
    """Start a policy, and wait for its end or for `done`."""
    stage.call(f"{node}/start")
    stage.wait(lambda: episode.state != RUNNING or done())


def _tool_demo(rig: str, lead: str, out: Path, overrides: Mapping[str, Any]) -> dict[str, Any]:
    if "task" in overrides:
        overrides = {"tool_flow_model": overrides["task"], **overrides}
    with staged(rig, out / "bag", overrides) as stage:
        world, policy = stage.nodes["tool_world"].world, stage.nodes["tool_flow"]

        def shoot() -> Array:
            rgb = world.photograph()[0]
            if flow := policy.last:
                ends = (
                    LENS.pixels(world.camera.inverse().apply(flow.points_m + n * flow.flow_m))
                    for n in (0, 6)
                )
                for start, end in zip(
                    *(pixels.round().astype(int) for pixels in ends), strict=True
                ):
                    cv2.arrowedLine(rgb, start, end, (255, 160, 0), 1, tipLength=0.25)
            return rgb

        stage.zero_and_enable()
        stage.wait(lambda: policy.last is not None)
        lines = {
            "tool height (mm)": lambda: 1e3 * world.tool.position_m[2],
            "flow's distance from rigid": lambda: policy.last.deformation,
        }
        filmed = film(stage.nodes["tool_world"], 0.1, shoot, lines)
        run_until_over(stage, "tool_flow", policy.episode, lambda: world.succeeded or world.hit)
        stage.wait_s(0.6)
        outcome = (
            "succeeded"
            if world.succeeded
            else "hit something"
            if world.hit
            else policy.episode.state
        )
    return report(
        out,
        f"{rig.capitalize()}ing",
        f"{lead} The arrows are the predicted flow.",
        {"outcome": outcome},
        filmed,
        10,
    )


def pour_demo(out: Path, overrides: Mapping[str, Any]) -> dict[str, Any]:
    """ToolFlowNet pours."""
    return _tool_demo("pour", "ToolFlowNet pours a hundred beads into the red cup.", out, overrides)


def scoop_demo(out: Path, overrides: Mapping[str, Any]) -> dict[str, Any]:
    """ToolFlowNet scoops."""
    return _tool_demo(
        "scoop", "ToolFlowNet lifts a drifting ball out of the water.", out, overrides
    )


def peg_demo(out: Path, overrides: Mapping[str, Any]) -> dict[str, Any]:
    """The vision-and-force policy inserts a peg."""
    with staged("peg", out / "bag", overrides) as stage:
        world, episode = stage.nodes["workcell"].world, stage.nodes["insertion"].episode
        stage.zero_and_enable()
        lines = {
            "true contact force (N)": lambda: float(world.force_n @ world.force_n) ** 0.5,
            "depth in the hole (mm)": lambda: -1e3 * world.offset_m[2],
        }
        filmed = film(stage.nodes["workcell"], 0.1, lambda: world.capture()[0], lines)
        run_until_over(stage, "insertion", episode)
        stage.wait_s(0.3)
    figures = {
        "outcome": episode.state,
        "peg": world.shape,
        "depth_mm": round(-1e3 * world.offset_m[2], 1),
        "peak_force_n": round(world.peak_force_n, 1),
    }
    return report(
        out,
        "Peg insertion",
        "The policy sees this wrist camera, the wrist's force and the tool's motion.",
        figures,
        filmed,
        10,
    )


def bed_demo(out: Path, overrides: Mapping[str, Any]) -> dict[str, Any]:
    """A blanket is pulled straight."""
    with staged("bed", out / "bag", overrides) as stage:
        cell, maker = stage.nodes["bed_world"].cell, stage.nodes["bed_maker"].policy
        before = cell.world.coverage()
        stage.zero_and_enable()
        lines = {
            "tool height (mm)": lambda: 1e3 * cell.tool_m[2],
            "coverage as last seen (%)": lambda: 100 * maker.coverage,
        }
        filmed = film(
            stage.nodes["bed_world"],
            0.4,
            lambda: resized(cell.photograph((480, 360)), (320, 240)),
            lines,
        )
        run_until_over(stage, "bed_maker", maker)
    figures = {
        "outcome": maker.state,
        "pulls": len(maker.pulls),
        "coverage_before": round(before, 3),
        "coverage": round(cell.world.coverage(), 3),
    }
    return report(
        out,
        "Making a bed",
        "Corners are found in depth alone, and pulled to the bed's corners.",
        figures,
        filmed,
        8,
    )
