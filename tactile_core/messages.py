"""Standard ROS messages to and from plain values."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs.msg import Quaternion, TransformStamped, Vector3
from sensor_msgs.msg import Image, PointCloud2, PointField
from std_msgs.msg import Header

from tactile_core.arrays import Array


def seconds(stamp: Any) -> float:
    """A Time message in seconds."""
    return float(stamp.sec + stamp.nanosec * 1e-9)


def header(stamp_s: float, frame_id: str) -> Header:
    """A header for a time in seconds."""
    sec = int(stamp_s // 1)
    nanosec = min(round((stamp_s - sec) * 1e9), 999_999_999)
    return Header(stamp=Time(sec=sec, nanosec=nanosec), frame_id=frame_id)


def image_message(pixels: Array, stamp: Header, encoding: str = "rgb8") -> Image:
    """An Image, made with one copy of the pixels."""
    pixels = np.ascontiguousarray(pixels)
    message = Image(header=stamp, height=pixels.shape[0], width=pixels.shape[1], encoding=encoding)
    message.step = pixels.nbytes // pixels.shape[0]
    message.data.frombytes(pixels.data.cast("B"))
    return message


def cloud_message(
    points: Array, names: Sequence[str], stamp: Header, dense: bool = True
) -> PointCloud2:
    """A PointCloud2 of float32 fields: organised from HxWxF, or one row from NxF."""
    points = np.ascontiguousarray(points if points.ndim == 3 else points[None], np.float32)
    height, width, count = points.shape
    fields = [
        PointField(name=name, offset=4 * i, datatype=PointField.FLOAT32, count=1)
        for i, name in enumerate(names)
    ]
    message = PointCloud2(header=stamp, height=height, width=width, fields=fields, is_dense=dense)
    message.point_step, message.row_step = 4 * count, 4 * count * width
    message.data.frombytes(points.reshape(-1).view(np.uint8))
    return message


def filled(kind: type, values: Iterable[float]) -> Any:
    """A Point, Vector3 or Quaternion from x, y, z (and w)."""
    return kind(**{axis: float(value) for axis, value in zip("xyzw", values, strict=False)})


def transform_message(
    parent: Header, child_frame: str, position_m: Iterable[float], quaternion: Iterable[float]
) -> TransformStamped:
    """The pose of `child_frame` in the header's frame."""
    message = TransformStamped(header=parent, child_frame_id=child_frame)
    message.transform.translation = filled(Vector3, position_m)
    message.transform.rotation = filled(Quaternion, quaternion)
    return message
