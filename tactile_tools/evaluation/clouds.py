"""Point clouds from a bag's depth images."""

from collections.abc import Mapping
from pathlib import Path
from threading import Event
from typing import Any

import cv2
import numpy as np
from tqdm import tqdm

from tactile_core.clouds import cloud_points
from tactile_core.depth import message_depth_m
from tactile_core.errors import TactileError, unknown_name
from tactile_core.messages import seconds
from tactile_core.transforms import TransformTree
from tactile_drivers.recordings.bags import Bag, Losses
from tactile_drivers.recordings.footage import is_depth_topic
from tactile_drivers.recordings.writer import BagWriter
from tactile_perception.cloud.stream import CloudParameters, CloudStream
from tactile_tools.evaluation.part import Part
from tactile_tools.report.page import Section, Timeline


class CloudPart(Part):
    parameters_type = CloudParameters

    def __init__(self, bag: Bag, params: CloudParameters, losses: Losses) -> None:
        self._bag, self._params, self._losses, self._tree = bag, params, losses, TransformTree()
        self._stream = CloudStream(params, self._tree)
        self._counts, self._first_s = Timeline("points"), 0.0
        self._section = Section(params.depth_topic, {"clouds": 0}, [self._counts])

    @staticmethod
    def parameters_for(bag: Bag, values: Mapping[str, Any]) -> CloudParameters | None:
        """For the given topics, else the bag's first depth that has CameraInfo."""
        topics = bag.find_topics()
        for key in ("depth_topic", "color_topic", "info_topic"):
            if values.get(key) and values[key] not in topics:
                raise unknown_name(key, values[key], topics)
        depths = sorted(
            (n for n, t in topics.items() if is_depth_topic(t)),
            key=lambda n: ("aligned" not in n, n),
        )
        for depth in [values["depth_topic"]] if values.get("depth_topic") else depths:
            # Only our own cameras' depth, or one that says so, is known to be aligned to colour.
            colour = depth.replace("aligned_depth_to_color/", "color/").replace(
                "depth/image_raw", "color/image_raw"
            )
            found = {
                "depth_topic": depth,
                "color_topic": colour if colour in topics and colour != depth else "",
            }
            params = CloudParameters.from_mapping(found | dict(values))
            if params.camera_topic in topics:
                return params
            if values.get("depth_topic"):
                raise TactileError(f"The bag has no {params.camera_topic}. Set info_topic:=.")
        return None

    def run(self, out: Path, bag: BagWriter, stop: Event) -> None:
        params = self._params
        topics = [params.camera_topic, params.depth_topic, params.color_topic]
        for topic, message in tqdm(
            self._bag.messages(topics, self._tree, self._losses), disable=None
        ):
            with self._losses.counting(f"A message on {topic} was skipped"):
                for images in self._stream.add(topic, message):
                    self._add(images, bag)
            if stop.is_set():
                return
        for images in self._stream.pairer.flush():
            with self._losses.counting("A cloud was skipped"):
                self._add(images, bag)

    def _add(self, images: tuple[Any, ...], bag: BagWriter) -> None:
        if (cloud := self._stream.cloud(*images)) is None:
            raise TactileError("it came before any CameraInfo.")
        stamp_s, figures = seconds(cloud.header.stamp), self._section.figures
        bag.write("/points", round(stamp_s * 1e9), cloud)
        if not figures["clouds"]:
            self._first_s = stamp_s
            shades = cv2.convertScaleAbs(
                np.nan_to_num(message_depth_m(images[0]), posinf=0),
                alpha=255 / self._params.max_range_m,
            )
            self._section.add_picture("first depth", cv2.applyColorMap(shades, cv2.COLORMAP_TURBO))
        figures["clouds"] += 1
        self._counts.add(stamp_s - self._first_s, len(cloud_points(cloud)[0]))

    def finish(self) -> tuple[dict[str, Any], list[Section]]:
        for topic, count in self._stream.pairer.missing.items():
            self._losses.add(f"{count} depth images had no partner on {topic}.")
        return {"cloud": self._section.figures}, [self._section]
