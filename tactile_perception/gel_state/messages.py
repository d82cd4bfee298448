"""Shape, shear, force and in-hand pose as ROS messages."""

from array import array
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from geometry_msgs.msg import PoseStamped, WrenchStamped
from sensor_msgs.msg import Image, PointCloud2
from std_msgs.msg import Header
from tactile_manipulation.msg import ShearField

from tactile_core.geometry import quaternion_from_euler
from tactile_core.messages import (
    cloud_message,
    copied_header,
    image_message,
    pose_message,
    wrench_message,
)
from tactile_perception.touch.results import TactileResult

TOPICS = {
    "in_hand_pose": PoseStamped,
    "force": WrenchStamped,
    "shear": ShearField,
    "gel_depth": Image,
    "gel_normals": Image,
    "gel_points": PointCloud2,
}


def state_messages(
    result: TactileResult, header: Header, wanted: Callable[[str], Any]
) -> Iterator[tuple[str, Any]]:
    """Topic and message for each of `TOPICS` that the result has and someone wants."""
    if result.pose and wanted("in_hand_pose"):
        turn = quaternion_from_euler(0, 0, result.pose.angle_rad)
        yield "in_hand_pose", pose_message((result.pose.x_m, result.pose.y_m), turn, header)
    if result.force and wanted("force"):
        stamp = copied_header(header, result.force.frame_id)
        yield "force", wrench_message((*result.force.force_n, 0, 0, 0), stamp)
    if result.shear and wanted("shear"):
        shear = ShearField(header=header, found=result.shear.found.tolist())
        shear.rest_x_m, shear.rest_y_m, shear.displacement_x_m, shear.displacement_y_m = (
            array("f", column)
            for column in (*result.shear.rest_m.T, *result.shear.displacement_m.T)
        )
        yield "shear", shear
    if shape := result.shape:
        if wanted("gel_depth"):
            yield "gel_depth", image_message(shape.depth_m, header, "32FC1")
        if wanted("gel_normals"):
            yield "gel_normals", image_message(shape.normals, header, "32FC3")
        if wanted("gel_points"):
            names = ("x", "y", "z", "normal_x", "normal_y", "normal_z")
            yield (
                "gel_points",
                cloud_message(np.dstack([shape.points_m, shape.normals]), names, header),
            )
