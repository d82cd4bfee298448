"""Depth images in metres, whatever they came as, and the camera that took them."""

import math
import struct
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from tactile_core.arrays import Array
from tactile_core.errors import TactileError
from tactile_core.images import check_size, decode_pixels, image_array

PLAUSIBLE_M = (0.03, 30.0)  # where the median of a robot's depth image can lie
_HEADER = struct.Struct("<iff")


@dataclass(frozen=True)
class Intrinsics:
    """A pinhole camera, in pixels. `size_px` is the image that they were made for, if known."""

    fx: float
    fy: float
    cx: float
    cy: float
    size_px: tuple[int, int] | None = None

    def __post_init__(self) -> None:
        if not (
            self.fx > 0 and self.fy > 0 and math.isfinite(self.fx + self.fy + self.cx + self.cy)
        ):
            raise TactileError(
                f"{self} is no camera: focal lengths must be positive. Calibrate it."
            )

    @classmethod
    def centred(cls, focal_px: float, size_px: tuple[int, int]) -> "Intrinsics":
        """Square pixels, and the axis through the middle of the image."""
        return cls(focal_px, focal_px, (size_px[0] - 1) / 2, (size_px[1] - 1) / 2, size_px)

    @classmethod
    def from_message(cls, info: Any) -> "Intrinsics":
        """From a CameraInfo of ROS 1 or 2, for rectified images, with its binning and region."""
        full, plain = (list(getattr(info, n if hasattr(info, n) else n.upper())) for n in "pk")
        fx, cx, fy, cy = (
            (full[i] for i in (0, 2, 5, 6)) if full[0] else (plain[i] for i in (0, 2, 4, 5))
        )
        roi, wide, high = info.roi, max(info.binning_x, 1), max(info.binning_y, 1)
        size_px = ((roi.width or info.width) // wide, (roi.height or info.height) // high)
        centre = ((cx - roi.x_offset) / wide, (cy - roi.y_offset) / high)
        return cls(
            float(fx / wide),
            float(fy / high),
            float(centre[0]),
            float(centre[1]),
            size_px if all(size_px) else None,
        )

    def resized(self, old_px: tuple[int, int], new_px: tuple[int, int]) -> "Intrinsics":
        """For the same view at another width and height."""
        wide, high = new_px[0] / old_px[0], new_px[1] / old_px[1]
        centre = ((self.cx + 0.5) * wide - 0.5, (self.cy + 0.5) * high - 0.5)
        return Intrinsics(self.fx * wide, self.fy * high, *centre, new_px)

    def points_m(self, x_px: Any, y_px: Any, depth_m: Any) -> Array:
        """Pixels at these depths in the optical frame, with x, y, z along a new last axis."""
        x_m, y_m = (x_px - self.cx) / self.fx * depth_m, (y_px - self.cy) / self.fy * depth_m
        return np.stack([x_m, y_m, depth_m], -1)

    def pixels(self, points_m: Array) -> Array:
        """Where points of the optical frame appear, as x, y."""
        return np.asarray(points_m[..., :2] / points_m[..., 2:] * (self.fx, self.fy)) + (
            self.cx,
            self.cy,
        )

    def check(self, shape: tuple[int, ...]) -> None:
        """Refuse an image that these intrinsics cannot have been made for."""
        size_px = (shape[1], shape[0])
        central = 0.3 < self.cx / size_px[0] < 0.7 and 0.3 < self.cy / size_px[1] < 0.7
        if size_px != self.size_px and (self.size_px or not central):
            made_for = "x".join(map(str, self.size_px or (round(2 * self.cx), round(2 * self.cy))))
            raise TactileError(
                f"The intrinsics are for a {made_for} image, but the depth is "
                f"{size_px[0]}x{size_px[1]}. "
                "Use the camera_info of the depth stream."
            )


def checked_depth(depth_m: Array, camera: Intrinsics) -> Array:
    """A float32 copy with NaN for every missing reading. Every depth consumer starts here."""
    if not isinstance(depth_m, np.ndarray) or depth_m.ndim != 2 or depth_m.dtype.kind != "f":
        raise TactileError(
            "Depth must be an HxW array of floats in metres. Divide millimetres by 1000."
        )
    check_size(depth_m.shape[1], depth_m.shape[0])
    camera.check(depth_m.shape)
    clean = np.where((depth_m > 0) & (depth_m < np.inf), depth_m, np.nan).astype(
        np.float32, copy=False
    )
    sample = clean[:: len(clean) // 40 + 1, :: len(clean) // 40 + 1]
    sample = sample[sample > 0]
    if len(sample) and not PLAUSIBLE_M[0] < (middle_m := float(np.median(sample))) < PLAUSIBLE_M[1]:
        side = "under 3 cm" if middle_m < 1 else "over 30 m"
        raise TactileError(
            f"Most of the depth is {side}, so its scale is wrong. Give floats in metres, or "
            "integers in millimetres."
        )
    return clean


def filled_depth(depth_m: Array) -> Array:
    """Each missing reading replaced by the nearest one. There must be at least one."""
    measured = depth_m > 0
    if measured.all():
        return depth_m
    _, nearest = cv2.distanceTransformWithLabels(
        (~measured).view(np.uint8), cv2.DIST_L1, 3, labelType=cv2.DIST_LABEL_PIXEL
    )
    return np.asarray(depth_m[measured].take(nearest - 1))


def message_depth_m(message: Any) -> Array:
    """An Image (16UC1, mono16, 32FC1) or a compressedDepth message as float32 metres."""
    encoding = (
        message.format.partition(";")[0] if hasattr(message, "format") else message.encoding
    ).strip()
    if encoding.lower() not in ("16uc1", "mono16", "32fc1"):
        raise TactileError(
            f"'{encoding}' is not depth. Give 16UC1, mono16, 32FC1 or compressedDepth."
        )
    in_metres = encoding.lower() == "32fc1"
    if not hasattr(message, "format"):
        values = image_array(message)
    elif "compresseddepth" in message.format.lower():
        data = bytes(message.data)
        try:
            _, scale, offset = _HEADER.unpack_from(data)
            values = (
                _decode_rvl(data[12:]) if message.format.endswith("rvl") else _decode_png(data[12:])
            )
        except (struct.error, IndexError):
            raise TactileError(
                "A compressedDepth image is damaged. Check what publishes it."
            ) from None
        if in_metres:  # stored as inverse depth
            with np.errstate(all="ignore"):
                values = np.where(values > 0, np.float32(scale) / (values - np.float32(offset)), 0)
    else:
        raise TactileError(f"'{message.format}' is not compressedDepth. Choose that topic instead.")
    return (
        np.asarray(values, np.float32) if in_metres else np.divide(values, 1000, dtype=np.float32)
    )


def encode_depth(depth_m: Array) -> bytes:
    """Float metres as the data of a `32FC1; compressedDepth png` message."""
    measured = (depth_m > PLAUSIBLE_M[0]) & (depth_m < np.inf)
    # image_transport's own scale, less where something is so near that it would overflow.
    scale = min(10_100.0, 65_000 * float(depth_m.min(initial=np.inf, where=measured)))
    inverse = np.divide(scale, depth_m, out=np.zeros(depth_m.shape, np.float32), where=measured)
    png = cv2.imencode(".png", np.rint(inverse).astype(np.uint16))[1]
    return _HEADER.pack(0, scale, 0) + png.tobytes()


def _decode_png(data: bytes) -> Array:
    values = decode_pixels(data, cv2.IMREAD_UNCHANGED)
    if values.dtype != np.uint16 or values.ndim != 2:
        raise IndexError
    return values


def _decode_rvl(data: bytes) -> Array:
    """Wilson's RVL: runs of zeros and of differences, each number in nibbles of three bits."""
    width, height = struct.unpack_from("<II", data)
    check_size(width, height)
    words = np.frombuffer(data, "<u4", (len(data) - 8) // 4, 8).astype(">u4").view(np.uint8)
    nibbles = np.stack([words >> 4, words & 15], 1).ravel()
    ends = np.flatnonzero(nibbles < 8)  # the top bit says that the number goes on
    starts = np.append(0, ends[:-1] + 1)
    places = np.arange(ends[-1] + 1) - np.repeat(starts, ends - starts + 1)
    numbers = np.add.reduceat(
        (nibbles[: ends[-1] + 1] & 7).astype(np.int64) << 3 * np.minimum(places, 10), starts
    )
    present, is_step = np.zeros(width * height, bool), np.zeros(len(numbers), bool)
    pixel = cursor = 0
    while pixel < len(present):
        pixel, count, cursor = pixel + int(numbers[cursor]), int(numbers[cursor + 1]), cursor + 2
        if pixel + count > len(present) or cursor + count > len(numbers):
            raise IndexError
        present[pixel : pixel + count] = is_step[cursor : cursor + count] = True
        pixel, cursor = pixel + count, cursor + count
    steps, values = numbers[is_step], np.zeros(len(present), np.uint16)
    values[present] = np.cumsum((steps >> 1) ^ -(steps & 1))
    return values.reshape(height, width)
