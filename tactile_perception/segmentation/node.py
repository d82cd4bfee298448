"""`ObjectSegmenter` and `ObjectClassifier` as a node."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import cv2
import numpy as np
from geometry_msgs.msg import Point
from sensor_msgs.msg import Image, RegionOfInterest
from tactile_manipulation import msg

from tactile_core.arrays import Array
from tactile_core.drawing import LABEL_COLOURS, shaded_depth, write
from tactile_core.errors import TactileError
from tactile_core.messages import filled, image_message
from tactile_core.parameters import parameter
from tactile_core.rgbd import Analysis, RgbdFrame, RgbdNode, RgbdTopics
from tactile_core.transforms import TransformTree
from tactile_perception.segmentation.classifier import ObjectClassifier
from tactile_perception.segmentation.segmenter import (
    ObjectSegmenter,
    SeenObject,
    Segmentation,
    SegmenterSettings,
)


@dataclass(frozen=True)
class ObjectParameters(RgbdTopics, SegmenterSettings):
    classifier_model: str = parameter(
        "", "A file from `tactile train classifier`, to name objects. Only then is colour read."
    )


def overlay(depth_m: Array, found: Segmentation) -> Array:
    """Shaded depth with each object tinted, outlined and captioned."""
    picture, labels = shaded_depth(depth_m), found.labels.astype(np.uint8)
    inside = labels > 0
    outline = inside & (cv2.morphologyEx(labels, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) > 0)
    picture[inside] = picture[inside] // 2 + LABEL_COLOURS[labels[inside]] // 2
    picture[outline] = LABEL_COLOURS[labels[outline]]
    for seen in found.objects:
        x, y, width, height = seen.box_px
        write(picture, seen.name or str(seen.label), (x + width / 2, y + height / 2))
    return picture


def _message(seen: SeenObject) -> Any:
    x, y, width, height = seen.box_px
    return msg.SeenObject(
        label=seen.label,
        score=seen.score,
        box=RegionOfInterest(x_offset=x, y_offset=y, width=width, height=height),
        centroid=filled(Point, seen.centroid_m),
        area_px=seen.area_px,
        name=seen.name,
        name_probability=seen.name_probability,
    )


class ObjectAnalysis(Analysis[ObjectParameters]):
    parameters_type = ObjectParameters
    topics: ClassVar = {
        "objects": msg.SeenObjects,
        "objects/labels": Image,
        "objects/overlay": Image,
    }

    def __init__(self, params: ObjectParameters, tree: TransformTree) -> None:
        super().__init__(params, tree)
        self._segmenter = ObjectSegmenter(**params.values_of(SegmenterSettings))
        path = params.classifier_model
        self.classifier = ObjectClassifier(path, params.providers) if path else None
        self.coloured = bool(path)

    def objects(self, frame: RgbdFrame) -> Segmentation:
        """Named, if there is a classifier."""
        found = self._segmenter.segment(frame.depth_m, frame.camera)
        if self.classifier and frame.rgb is None:
            raise TactileError(
                "The classifier needs colour. Set `color_topic`, and give no depth of your own."
            )
        return (
            self.classifier.named(frame.rgb, found)
            if self.classifier and frame.rgb is not None
            else found
        )

    def messages(self, frame: RgbdFrame, wanted: Collection[str]) -> Mapping[str, Any]:
        found = self.objects(frame)
        out = {
            "objects": msg.SeenObjects(
                header=frame.header, objects=list(map(_message, found.objects))
            )
        }
        if "objects/labels" in wanted:
            out["objects/labels"] = image_message(
                found.labels.astype(np.uint8), frame.header, "mono8"
            )
        if "objects/overlay" in wanted:
            out["objects/overlay"] = image_message(overlay(frame.depth_m, found), frame.header)
        return out


class ObjectNode(RgbdNode[ObjectParameters]):
    """Publishes `objects`, `objects/labels` and `objects/overlay`, while someone listens."""

    parameters_type = ObjectParameters
    analysis_type = ObjectAnalysis
    sends_much = True

    def __init__(self, name: str = "objects", **options: Any) -> None:
        super().__init__(name, **options)
