"""Clouds, objects, grasps and cloth corners from a bag's depth images, or from one depth file."""

import csv
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from threading import Event
from typing import Any

import numpy as np
from tqdm import tqdm

from tactile_core.clouds import cloud_fields
from tactile_core.depth import Intrinsics, checked_depth
from tactile_core.drawing import shaded_depth
from tactile_core.errors import TactileError, unknown_name
from tactile_core.images import image_rgb, write_png
from tactile_core.messages import header, image_message, xyz
from tactile_core.parameters import Parameters, parameter
from tactile_core.rgbd import Analysis, RgbdFrame, RgbdStream, RgbdTopics
from tactile_core.stamps import seconds
from tactile_core.tables import as_text_cell
from tactile_core.transforms import TransformTree
from tactile_drivers.recordings.bags import Bag, Losses
from tactile_drivers.recordings.rgbd import bag_frames
from tactile_drivers.recordings.writer import BagWriter
from tactile_perception.cloth.node import ClothAnalysis
from tactile_perception.cloud.node import CloudAnalysis
from tactile_perception.grasping.node import GraspAnalysis
from tactile_perception.segmentation.node import ObjectAnalysis
from tactile_tools.depth_files import read_depth_m
from tactile_tools.evaluation.part import Part
from tactile_tools.report.page import Section, Timeline

_PICTURE_EVERY_S = 2.0


@dataclass(frozen=True)
class _Task:
    analysis: type[Analysis[Any]]
    picture: str = ""  # the topic to show
    columns: str = ""  # of its CSV file
    rows: Callable[[Any], Iterable[Sequence[Any]]] = lambda message: ()


def _object_rows(message: Any) -> Iterable[Sequence[Any]]:
    for seen in message.objects:
        box = (seen.box.x_offset, seen.box.y_offset, seen.box.width, seen.box.height)
        yield seen.label, seen.score, as_text_cell(seen.name), *box, *xyz(seen.centroid)


def _grasp_rows(message: Any) -> Iterable[Sequence[Any]]:
    for g in message.grasps:
        pose = (*xyz(g.pose.position, g.pose.orientation), g.pose.orientation.w)
        yield g.quality, *g.center_px, g.angle_rad, g.width_m, *pose


def _corner_rows(message: Any) -> Iterable[Sequence[Any]]:
    for corner in message.corners:
        yield corner.confidence, *corner.point_px, *xyz(corner.point), message.coverage


TASKS = {
    "cloth": _Task(
        ClothAnalysis, "cloth/overlay", "confidence x_px y_px x_m y_m z_m coverage", _corner_rows
    ),
    "cloud": _Task(CloudAnalysis),
    "objects": _Task(
        ObjectAnalysis,
        "objects/overlay",
        "label score name x_px y_px width_px height_px x_m y_m z_m",
        _object_rows,
    ),
    "grasps": _Task(
        GraspAnalysis,
        "grasps/heat_map",
        "quality x_px y_px angle_rad width_m x_m y_m z_m qx qy qz qw",
        _grasp_rows,
    ),
}
DEPTH_OUTPUTS = tuple(
    f"{name}.{kind}" for name, task in TASKS.items() if task.picture for kind in ("csv", "png")
)


@dataclass(frozen=True)
class DepthChoices(Parameters):
    tasks: tuple[str, ...] = parameter(
        ("cloud", "objects", "grasps"),
        "What to make of depth; `cloth` is a further choice.",
        item=str,
    )
    intrinsics: tuple[float, ...] = parameter((), "fx, fy, cx and cy of a depth file.", unit="px")


DEPTH_PARAMETERS = set(DepthChoices.declarations()).union(
    *(task.analysis.parameters_type.declarations() for task in TASKS.values())
)


class _Run:
    """One task's analysis, and its section of the report."""

    def __init__(self, name: str, values: Mapping[str, Any], tree: TransformTree) -> None:
        if name not in TASKS:
            raise unknown_name("task", name, TASKS)
        self.name, self.task = name, TASKS[name]
        self.analysis = self.task.analysis(self.task.analysis.parameters_type.among(values), tree)
        self._frames = "clouds" if name == "cloud" else "frames"
        self._counts = Timeline("points" if name == "cloud" else name)
        self.section = Section(name.capitalize(), {self._frames: 0}, [self._counts], picture_px=480)
        self._first_s = self._shown_s = 0.0

    def add(self, frame: RgbdFrame, out: Path, bag: BagWriter, table: Any) -> None:
        stamp_s, figures = seconds(frame.header.stamp), self.section.figures
        first = not figures[self._frames]
        show = first or (
            bool(self.task.picture) and abs(stamp_s - self._shown_s) > _PICTURE_EVERY_S
        )
        kept = [topic for topic in self.analysis.topics if topic != self.task.picture]
        messages = self.analysis.messages(frame, [*kept, self.task.picture] if show else kept)
        for topic in kept:
            bag.write(f"/{topic}", round(stamp_s * 1e9), messages[topic])
        result = messages[kept[0]]
        rows = [
            (f"{stamp_s:.6f}", *(c if isinstance(c, str) else f"{c:.6g}" for c in row))
            for row in self.task.rows(result)
        ]
        if table:
            table.writerows(rows)
        if first:
            self._first_s = stamp_s
        if show:
            picture = (
                image_rgb(messages[self.task.picture]) if table else shaded_depth(frame.depth_m)
            )
            self.section.add_picture(f"{stamp_s - self._first_s:.1f} s", picture)
            self._shown_s = stamp_s
            if first and table:
                write_png(out / f"{self.name}.png", picture)
        figures[self._frames] += 1
        if table:
            figures["found"] = figures.get("found", 0) + len(rows)
        if reason := getattr(result, "reason", ""):
            figures["last_reason_for_none"] = reason
        count = (
            len(rows) if table else int(np.count_nonzero(np.isfinite(cloud_fields(result)["z"])))
        )
        self._counts.add(stamp_s - self._first_s, count)


class DepthPart(Part):
    """`source` is a bag whose topics are in `values`, or a depth file."""

    def __init__(self, source: Bag | Path, values: Mapping[str, Any], losses: Losses) -> None:
        choices, tree, self._losses = DepthChoices.among(values), TransformTree(), losses
        self._runs = [_Run(name.lower(), values, tree) for name in dict.fromkeys(choices.tasks)]
        self._frames: Iterable[RgbdFrame]
        if isinstance(source, Bag):
            topics = RgbdTopics.among(values)
            stream = RgbdStream(topics, any(run.analysis.coloured for run in self._runs))
            self._frames = bag_frames(source, topics, stream, tree, losses)
            return
        if len(lens := choices.intrinsics) != 4:
            raise TactileError("A depth file needs its camera. Add intrinsics:=[fx,fy,cx,cy].")
        camera = Intrinsics(lens[0], lens[1], lens[2], lens[3])
        depth_m = checked_depth(read_depth_m(source), camera)
        self._frames = [
            RgbdFrame(image_message(depth_m, header(0, "camera_optical_frame"), "32FC1"), camera)
        ]

    def run(self, out: Path, bag: BagWriter, stop: Event) -> None:
        with ExitStack() as files:
            tables: dict[str, Any] = {}
            for run in self._runs:
                if run.task.columns:
                    file = (out / f"{run.name}.csv").open("w", newline="", encoding="utf-8")
                    tables[run.name] = csv.writer(files.enter_context(file))
                    tables[run.name].writerow(["stamp_s", *run.task.columns.split()])
            for frame in tqdm(self._frames, disable=None):
                for run in self._runs:
                    with self._losses.counting(f"A depth image gave no {run.name}"):
                        run.add(frame, out, bag, tables.get(run.name))
                if stop.is_set():
                    return

    def finish(self) -> tuple[dict[str, Any], list[Section]]:
        return {run.name: run.section.figures for run in self._runs}, [
            run.section for run in self._runs
        ]
