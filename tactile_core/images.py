"""Pixels of Image and CompressedImage messages. Works on rclpy's and on rosbags' objects alike."""

import re
from io import BytesIO
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from tactile_core.arrays import Array
from tactile_core.errors import TactileError
from tactile_core.profiles import MAX_SIDE_PX

IMAGE = "sensor_msgs/msg/Image"
COMPRESSED_IMAGE = "sensor_msgs/msg/CompressedImage"
# In logarithms a change of exposure is a shift. The offset keeps noise in the dark small.
LOG_LEVELS = np.log(np.arange(256, dtype=np.float32) + 12)

# Layout name: channels, and the conversion to RGB. OpenCV names a Bayer pattern from pixel (1, 1).
_LAYOUTS: dict[str, tuple[int, int | None]] = {
    "rgb": (3, None),
    "bgr": (3, cv2.COLOR_BGR2RGB),
    "rgba": (4, cv2.COLOR_RGBA2RGB),
    "bgra": (4, cv2.COLOR_BGRA2RGB),
    "mono": (1, cv2.COLOR_GRAY2RGB),
    "bayer_rggb": (1, cv2.COLOR_BayerBG2RGB),
    "bayer_bggr": (1, cv2.COLOR_BayerRG2RGB),
    "bayer_gbrg": (1, cv2.COLOR_BayerGR2RGB),
    "bayer_grbg": (1, cv2.COLOR_BayerGB2RGB),
}
_COLOUR: dict[str, tuple[str, int, int | None]] = {
    **{f"{name}{8 * size}": (f"u{size}", *_LAYOUTS[name]) for name in _LAYOUTS for size in (1, 2)},
    **dict.fromkeys(("yuv422", "uyvy"), ("u1", 2, cv2.COLOR_YUV2RGB_UYVY)),
    **dict.fromkeys(("yuv422_yuy2", "yuyv"), ("u1", 2, cv2.COLOR_YUV2RGB_YUY2)),
    # Untyped bytes come from OpenCV programs, whose order is BGR.
    "8uc1": ("u1", *_LAYOUTS["mono"]),
    "8uc3": ("u1", *_LAYOUTS["bgr"]),
    "8uc4": ("u1", *_LAYOUTS["bgra"]),
}
_PLANAR = {"nv12": cv2.COLOR_YUV2RGB_NV12, "nv21": cv2.COLOR_YUV2RGB_NV21}
_FILE_FORMATS = ("JPEG", "PNG", "BMP", "PPM", "TIFF", "WEBP")
_GENERIC = re.compile(r"(8|16|32|64)([usf])c([1-4]?)")


def check_size(width_px: int, height_px: int) -> None:
    """Refuse an empty or absurd image before any memory is spent on it."""
    if not (0 < width_px <= MAX_SIDE_PX and 0 < height_px <= MAX_SIDE_PX):
        raise TactileError(
            f"An image is {width_px}x{height_px}, but each side must be 1 to {MAX_SIDE_PX} px. "
            "Check what publishes it."
        )


def resized(image: Array, size_px: tuple[int, int]) -> Array:
    """Resize without aliasing. Exact halving is ten times cheaper than any other area filter."""
    while image.shape[1] >= 2 * size_px[0] and image.shape[0] >= 2 * size_px[1]:
        half_px = (image.shape[1] // 2, image.shape[0] // 2)
        image = cv2.resize(image, half_px, interpolation=cv2.INTER_LINEAR)
    return image if image.shape[1::-1] == size_px else cv2.resize(image, size_px)


def image_array(message: Any) -> Array:
    """An Image's values as they are, in native byte order: HxW or HxWxC, often a view."""
    encoding = message.encoding.lower()
    height, width = message.height, message.width
    check_size(width, height)
    if encoding in _COLOUR:
        code, channels, _ = _COLOUR[encoding]
    elif encoding in _PLANAR:
        code, channels, height = "u1", 1, height * 3 // 2
    elif (match := _GENERIC.fullmatch(encoding)) and match.group(1, 2) != ("8", "f"):
        code, channels = f"{match[2].replace('s', 'i')}{int(match[1]) // 8}", int(match[3] or 1)
    else:
        raise _not_colour(message.encoding)
    element = np.dtype(code).newbyteorder(">" if message.is_bigendian else "<")
    row_bytes = width * channels * element.itemsize
    if message.step < row_bytes or len(message.data) < message.step * (height - 1) + row_bytes:
        raise TactileError(
            f"A {width}x{message.height} {message.encoding} image with step {message.step} does "
            f"not fit its {len(message.data)} bytes. Fix what publishes it."
        )
    strides = (message.step, channels * element.itemsize, element.itemsize)
    pixels = np.ndarray((height, width, channels), element, message.data, 0, strides)
    return np.require(pixels[..., 0] if channels == 1 else pixels, code, "A")  # OpenCV needs that


def image_rgb(message: Any) -> Array:
    """An Image or CompressedImage as uint8 RGB."""
    if hasattr(message, "format"):
        return _compressed_rgb(message)
    encoding = message.encoding.lower()
    if encoding not in _COLOUR and encoding not in _PLANAR:
        raise _not_colour(message.encoding)
    pixels = image_array(message)
    if pixels.itemsize == 2:
        pixels = cv2.convertScaleAbs(pixels, alpha=255 / 65535)
    conversion = _PLANAR[encoding] if encoding in _PLANAR else _COLOUR[encoding][2]
    try:
        return pixels if conversion is None else cv2.cvtColor(pixels, conversion)
    except cv2.error:
        size = f"{message.width}x{message.height}"
        raise TactileError(f"{encoding} cannot be {size}. Fix what publishes it.") from None


def decode_pixels(data: Any, flags: int) -> Array:
    """The bytes of an image file as OpenCV reads them with these flags."""
    from PIL import Image  # raw streams never need it

    try:
        # The header comes first: a few kilobytes can unpack to gigabytes.
        check_size(*Image.open(BytesIO(data), formats=_FILE_FORMATS).size)
        pixels = cv2.imdecode(np.frombuffer(data, np.uint8), flags)
    except Image.DecompressionBombError:
        raise TactileError(f"An image is far over {MAX_SIDE_PX} px a side. Shrink it.") from None
    except TactileError:
        raise
    except (OSError, ValueError, cv2.error):
        pixels = None
    if pixels is None:
        raise TactileError("An image is damaged or in an unknown format. Use JPEG or PNG.")
    return np.asarray(pixels)


def decode_rgb(data: Any, flags: int = cv2.IMREAD_COLOR) -> Array:
    """The bytes of a JPEG, PNG or similar file as uint8 RGB."""
    return cv2.cvtColor(decode_pixels(data, flags), cv2.COLOR_BGR2RGB)


def read_pixels(path: Path, flags: int) -> Array:
    """An image file as OpenCV reads it with these flags."""
    try:
        return decode_pixels(path.expanduser().read_bytes(), flags)
    except (OSError, TactileError) as error:
        raise TactileError(f"Cannot read {path}: {error}") from None


def read_rgb(path: Path) -> Array:
    """An image file as uint8 RGB."""
    return cv2.cvtColor(read_pixels(path, cv2.IMREAD_COLOR), cv2.COLOR_BGR2RGB)


def write_png(path: Path, rgb: Array) -> None:
    """Store a frame without loss."""
    path.write_bytes(cv2.imencode(".png", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR))[1].tobytes())


def encode_jpeg(rgb: Array, quality: int) -> bytes:
    """The bytes of a JPEG file."""
    bgr = cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()


def _compressed_rgb(message: Any) -> Array:
    # image_transport writes "<original encoding>; <codec> compressed <stored encoding>".
    words = message.format.lower().replace(";", " ").split() or [""]
    if "compresseddepth" in words or words[0] in ("16uc1", "32fc1"):
        raise _not_colour(message.format)
    rgb = decode_rgb(message.data)
    if words[0].startswith("bayer") and words[0] in _COLOUR and words[-1] != "bgr8":
        return cv2.cvtColor(rgb[..., 0], _COLOUR[words[0]][2] or 0)
    stored_as_rgb = words[-2:] in (["compressed", "rgb8"], ["compressed", "rgb16"])
    return cv2.cvtColor(rgb, cv2.COLOR_BGR2RGB) if stored_as_rgb else rgb


def _not_colour(encoding: str) -> TactileError:
    return TactileError(
        f"Encoding '{encoding}' is not a known colour or grey encoding. Choose another topic, or "
        f"publish one of: {', '.join([*_COLOUR, *_PLANAR])}."
    )
