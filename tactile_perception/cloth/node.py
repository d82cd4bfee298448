"""`ClothCornerFinder` as a node."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import cv2
import numpy as np
from geometry_msgs.msg import Point
from sensor_msgs.msg import Image
from tactile_manipulation import msg
from visualization_msgs.msg import Marker, MarkerArray

from tactile_core.arrays import Array
from tactile_core.drawing import quality_colours, shaded_depth, write
from tactile_core.markers import marker, replacing
from tactile_core.messages import filled, image_message
from tactile_core.rgbd import Analysis, RgbdFrame, RgbdNode, RgbdTopics
from tactile_core.transforms import TransformTree
from tactile_perception.cloth.finder import ClothCornerFinder, ClothSettings, ClothView


@dataclass(frozen=True)
class ClothParameters(RgbdTopics, ClothSettings):
    pass


def overlay(depth_m: Array, found: ClothView) -> Array:
    """Shaded depth with the cloth in blue, and each corner ringed by its confidence."""
    picture = shaded_depth(depth_m)
    cloth = cv2.resize(found.cloth, depth_m.shape[::-1]) > 0.5
    picture[cloth] = picture[cloth] * (0.6, 0.8, 1.0)
    for rank, corner in enumerate(found.corners, 1):
        x, y = map(round, corner.point_px)
        cv2.circle(
            picture,
            (x, y),
            9,
            quality_colours(np.array(corner.confidence)).tolist(),
            2,
            cv2.LINE_AA,
        )
        write(picture, f"{rank}: {corner.confidence:.2f}", (x + 12, y))
    write(picture, f"{found.coverage:.0%} covered. {found.reason}", (4, 16))
    return picture


class ClothAnalysis(Analysis[ClothParameters]):
    parameters_type = ClothParameters
    topics: ClassVar = {
        "cloth": msg.ClothCorners,
        "cloth/markers": MarkerArray,
        "cloth/overlay": Image,
    }

    def __init__(self, params: ClothParameters, tree: TransformTree) -> None:
        super().__init__(params, tree)
        self.finder = ClothCornerFinder(**params.values_of(ClothSettings))

    def messages(self, frame: RgbdFrame, wanted: Collection[str]) -> Mapping[str, Any]:
        found, stamp = self.finder.find(frame.depth_m, frame.camera), frame.header
        corners = [
            msg.ClothCorner(
                point_px=c.point_px, point=filled(Point, c.point_m), confidence=c.confidence
            )
            for c in found.corners
        ]
        out = {
            "cloth": msg.ClothCorners(
                header=stamp, corners=corners, coverage=found.coverage, reason=found.reason
            )
        }
        if "cloth/markers" in wanted:
            balls = (
                marker(
                    stamp,
                    Marker.SPHERE_LIST,
                    np.array(c.point_m),
                    quality_colours(np.array(c.confidence)),
                    0.025,
                )
                for c in found.corners
            )
            out["cloth/markers"] = replacing(stamp, balls)
        if "cloth/overlay" in wanted:
            out["cloth/overlay"] = image_message(overlay(frame.depth_m, found), stamp)
        return out


class ClothNode(RgbdNode[ClothParameters]):
    """Publishes `cloth`, its `markers` and its `overlay`, while someone listens."""

    parameters_type = ClothParameters
    analysis_type = ClothAnalysis
    sends_much = True

    def __init__(self, name: str = "cloth", **options: Any) -> None:
        super().__init__(name, **options)
