"""Reading PointCloud2 by its field offsets. Works on rclpy's and on rosbags' objects alike."""

from typing import Any

import numpy as np

from tactile_core.arrays import Array
from tactile_core.errors import TactileError

TOOL_LABEL, TARGET_LABEL = 1, 2  # in a cloud's `label` field; any other value is ignored
MAX_POINTS = 1 << 24
_TYPES = dict(enumerate(("i1", "u1", "i2", "u2", "i4", "u4", "f4", "f8"), 1))


def cloud_fields(message: Any) -> Array:
    """A structured HxW view of the points, whatever their padding and byte order."""
    if message.height * message.width > MAX_POINTS:
        raise TactileError(
            f"A cloud has {message.width}x{message.height} points, over the limit of "
            f"{MAX_POINTS:,}. Thin it."
        )
    order = ">" if message.is_bigendian else "<"
    fields = [field for field in message.fields if field.name != "_"]  # PCL's name for padding
    try:
        layout: Any = {
            "names": [field.name for field in fields],
            "formats": [(order + _TYPES[f.datatype], (f.count,) * (f.count > 1)) for f in fields],
            "offsets": [field.offset for field in fields],
            "itemsize": message.point_step,
        }
        if message.height > 1 and message.row_step < message.width * message.point_step:
            raise ValueError("its rows overlap")
        strides = (message.row_step, message.point_step)
        return np.ndarray(
            (message.height, message.width), np.dtype(layout), message.data, 0, strides
        )
    except (KeyError, TypeError, ValueError) as error:
        raise TactileError(
            f"A cloud does not fit its own layout ({error}). Fix its publisher."
        ) from None


def _points_m(fields: Array, needed: tuple[str, ...]) -> tuple[Array, Array]:
    """The finite points, and which those are."""
    if not set(needed) <= set(names := fields.dtype.names or ()):
        raise TactileError(
            f"A cloud has the fields {', '.join(names)}, but needs {', '.join(needed)}."
        )
    axes = [fields[axis].ravel() for axis in "xyz"]
    finite = np.logical_and.reduce([np.isfinite(axis) for axis in axes])
    return np.stack([axis[finite] for axis in axes], 1).astype(np.float32, copy=False), finite


def cloud_points(message: Any) -> tuple[Array, Array | None]:
    """The finite points as float32 Nx3, and their uint8 RGB if the cloud has colour."""
    fields = cloud_fields(message)
    (points_m, finite), names = _points_m(fields, ("x", "y", "z")), fields.dtype.names or ()
    colour = next(
        (name for name in ("rgb", "rgba") if name in names and fields[name].itemsize == 4), None
    )
    if colour is None:
        return points_m, None
    packed = np.ascontiguousarray(fields[colour]).view(np.uint8).reshape(-1, 4)[finite]
    return points_m, packed[:, 1:] if message.is_bigendian else packed[:, 2::-1]


def labelled_points(message: Any) -> tuple[Array, Array]:
    """The finite points as float32 Nx3, and their `label` field."""
    fields = cloud_fields(message)
    points_m, finite = _points_m(fields, ("x", "y", "z", "label"))
    return points_m, fields["label"].ravel()[finite]


def surface_samples(triangles_m: Array, count: int) -> Array:
    """Points spread over Nx3x3 triangles by their area; the same ones each time."""
    rng, sides = np.random.default_rng(0), triangles_m[:, 1:] - triangles_m[:, :1]
    areas = np.linalg.norm(np.cross(sides[:, 0], sides[:, 1]), axis=1).cumsum()
    if not (len(areas) and 0 < areas[-1] < np.inf):
        raise TactileError("The mesh has no surface.")
    faces = np.searchsorted(areas, (rng.permutation(count) + 0.5) * areas[-1] / count)
    weights = rng.random((count, 2))
    weights = np.where(weights.sum(1, keepdims=True) > 1, 1 - weights, weights)
    return np.asarray(triangles_m[faces, 0] + np.einsum("nk,nkd->nd", weights, sides[faces]))
