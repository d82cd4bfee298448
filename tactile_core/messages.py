"""Standard ROS messages to and from plain values."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs.msg import (
    Point,
    PoseStamped,
    Quaternion,
    TransformStamped,
    Twist,
    TwistStamped,
    Vector3,
    WrenchStamped,
)
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, PointCloud2, PointField
from std_msgs.msg import Header

from tactile_core.arrays import Array
from tactile_core.errors import TactileError
from tactile_core.geometry import Pose

if TYPE_CHECKING:  # it loads OpenCV, which many nodes do without
    from tactile_core.depth import Intrinsics


def header(stamp_s: float, frame_id: str) -> Header:
    """A header for a time in seconds."""
    made = Header(frame_id=frame_id)
    restamp(made, stamp_s)
    return made


def restamp(stamp: Header, stamp_s: float) -> None:
    """Change a header's time. Reuse pays at high rates: making a message takes microseconds."""
    stamp.stamp.sec = sec = int(stamp_s // 1)
    stamp.stamp.nanosec = min(round((stamp_s - sec) * 1e9), 999_999_999)


def copied_header(other: Any, frame_id: str = "") -> Header:
    """The header of a message from rclpy or a bag, optionally in another frame."""
    stamp = Time(sec=other.stamp.sec, nanosec=other.stamp.nanosec)
    return Header(stamp=stamp, frame_id=frame_id or other.frame_id)


def image_type(topic: str) -> type:
    """The message type that image_transport's naming implies."""
    return CompressedImage if topic.endswith(("/compressed", "/compressedDepth")) else Image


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


def labelled_cloud_message(points_m: Array, labels: Array, stamp: Header) -> PointCloud2:
    """Nx3 points and their labels, laid out as PCL's PointXYZL."""
    fields = [points_m.astype(np.float32), labels.astype(np.uint32).view(np.float32)]
    cloud = cloud_message(np.column_stack(fields), ("x", "y", "z", "label"), stamp)
    cloud.fields[3].datatype = PointField.UINT32
    return cloud


def camera_info_message(camera: "Intrinsics", shape: tuple[int, ...], stamp: Header) -> CameraInfo:
    """For rectified images of that shape."""
    matrix = np.array([[camera.fx, 0, camera.cx, 0], [0, camera.fy, camera.cy, 0], [0, 0, 1, 0]])
    info = CameraInfo(header=stamp, height=shape[0], width=shape[1], distortion_model="plumb_bob")
    info.d, info.r = [0.0] * 5, np.eye(3).ravel()
    info.k, info.p = matrix[:, :3].ravel(), matrix.ravel()
    return info


def filled(kind: type, values: Iterable[float]) -> Any:
    """A Point, Vector3 or Quaternion from x, y, z (and w)."""
    return kind(**{axis: float(value) for axis, value in zip("xyzw", values, strict=False)})


def xyz(*vectors: Any) -> Array:
    """The x, y and z of each message in turn."""
    return np.array([value for vector in vectors for value in (vector.x, vector.y, vector.z)])


def message_pose(message: Any) -> Pose:
    """A Pose message, which must be finite and have a unit quaternion."""
    values = np.append(xyz(message.position, message.orientation), message.orientation.w)
    if not (np.isfinite(values).all() and 0.9 < (length := np.linalg.norm(values[3:])) < 1.1):
        raise TactileError("A pose is not finite, or its quaternion is not of unit length.")
    return Pose(values[:3], values[3:] / length)


def wrench_message(wrench: Sequence[float] | Array, stamp: Header) -> WrenchStamped:
    """From force and then torque."""
    return with_wrench(WrenchStamped(header=stamp), wrench)


def with_wrench(message: WrenchStamped, wrench: Sequence[float] | Array) -> WrenchStamped:
    """That same message, with its force and then torque replaced."""
    force, torque = message.wrench.force, message.wrench.torque
    force.x, force.y, force.z, torque.x, torque.y, torque.z = map(float, wrench)
    return message


def twist_message(twist: Array, stamp: Header) -> TwistStamped:
    """From linear and then angular velocity."""
    return TwistStamped(
        header=stamp,
        twist=Twist(linear=filled(Vector3, twist[:3]), angular=filled(Vector3, twist[3:])),
    )


def pose_message(
    position_m: Iterable[float], quaternion: Iterable[float], stamp: Header
) -> PoseStamped:
    """A pose in the header's frame."""
    message = PoseStamped(header=stamp)
    message.pose.position = filled(Point, position_m)
    message.pose.orientation = filled(Quaternion, quaternion)
    return message


def transform_message(
    parent: Header, child_frame: str, position_m: Iterable[float], quaternion: Iterable[float]
) -> TransformStamped:
    """The pose of `child_frame` in the header's frame."""
    message = TransformStamped(header=parent, child_frame_id=child_frame)
    message.transform.translation = filled(Vector3, position_m)
    message.transform.rotation = filled(Quaternion, quaternion)
    return message
