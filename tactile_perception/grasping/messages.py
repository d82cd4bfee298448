"""Grasps as messages, markers and pictures."""

import math
from typing import Any

import cv2
import numpy as np
from std_msgs.msg import Header
from tactile_manipulation.msg import GraspQuality, Grasps
from visualization_msgs.msg import Marker, MarkerArray

from tactile_core.arrays import Array
from tactile_core.depth import Intrinsics
from tactile_core.drawing import quality_colours, shaded_depth, write
from tactile_core.errors import TactileError
from tactile_core.jaws import CELL_M
from tactile_core.markers import marker, replacing
from tactile_core.messages import message_pose, pose_message
from tactile_perception.grasping.results import Grasp, GraspPlan

# Two fingers, the bar between them and a stem, as (side, how far back) pairs.
_FORK = np.array([(-1, 0), (-1, 1), (1, 0), (1, 1), (-1, 1), (1, 1), (0, 1), (0, 2)])


def grasps_message(plan: GraspPlan, stamp: Header) -> Grasps:
    """The whole plan."""
    grasps = [
        GraspQuality(
            pose=pose_message(grasp.pose.position_m, grasp.pose.quaternion, stamp).pose,
            **{
                name: getattr(grasp, name)
                for name in ("width_m", "quality", "center_px", "angle_rad", "depth_m", "label")
            },
        )
        for grasp in plan.grasps
    ]
    removed = list(plan.removed.values())
    return Grasps(
        header=stamp, grasps=grasps, reason=plan.reason, filters=list(plan.removed), removed=removed
    )


def message_grasp(message: Any, camera: Intrinsics) -> Grasp:
    """A caller's grasp: by its pixel, or by its pose if it gives no depth."""
    if message.depth_m:
        return Grasp(
            tuple(message.center_px.tolist()), message.angle_rad, message.depth_m, message.width_m
        )
    pose = message_pose(message.pose)
    if not pose.position_m[2] > 0.02:
        raise TactileError("A grasp needs `depth_m`, or a pose in front of the camera.")
    centre, beside = camera.pixels(pose.apply(np.array([[0, 0, 0], [0, 0.01, 0]])))
    angle_rad = (math.atan2(*(beside - centre)[::-1]) + math.pi / 2) % math.pi - math.pi / 2
    return Grasp(tuple(centre.tolist()), angle_rad, float(pose.position_m[2]), message.width_m)


def _fork_m(grasp: Grasp, length_m: float) -> Array:
    return grasp.pose.apply(np.pad(_FORK * (grasp.width_m / 2, -length_m), ((0, 0), (1, 0))))


def grasp_markers(plan: GraspPlan, stamp: Header) -> MarkerArray:
    """A fork for each grasp, from red to green by quality; the best is thickest."""
    return replacing(
        stamp,
        (
            marker(
                stamp,
                Marker.LINE_LIST,
                _fork_m(g, 0.04),
                quality_colours(np.array(g.quality)),
                0.001 if n else 0.004,
            )
            for n, g in enumerate(plan.grasps)
        ),
    )


def heat_map(depth_m: Array, camera: Intrinsics, plan: GraspPlan) -> Array:
    """Shaded depth, the network's quality on each object, and the grasps; the best is white."""
    picture = shaded_depth(depth_m)
    if len(plan.heat):
        x, y = plan.heat[:, :2].clip(0, np.subtract(depth_m.shape[::-1], 1)).round().astype(int).T
        levels = np.zeros(depth_m.shape, np.uint8)
        levels[y, x] = 1 + 254 * plan.heat[:, 2]
        side = math.ceil(CELL_M * camera.fx / max(np.median(np.nan_to_num(depth_m[y, x])), 0.2)) + 1
        levels = cv2.dilate(levels, np.ones((side, side), np.uint8))
        warm = levels > 0
        picture[warm] = picture[warm] // 2 + quality_colours(levels[warm] / 255) // 2
    for rank, grasp in reversed(list(enumerate(plan.grasps))):
        ends = camera.pixels(_fork_m(grasp, 0)[[0, 2]]).round().astype(int)
        colour, thickness = ((0, 120, 255), 1) if rank else ((255, 255, 255), 2)
        cv2.line(picture, *ends, colour, thickness, cv2.LINE_AA)
        for end in ends:
            cv2.circle(picture, end, 2 * thickness, colour, -1, cv2.LINE_AA)
    write(picture, plan.reason or f"best: {plan.grasps[0].quality:.2f}", (4, 16))
    return picture
