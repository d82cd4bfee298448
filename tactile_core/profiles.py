"""Sensor profiles: all that the suite needs to know about a kind of gel sensor."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from tactile_core.arrays import Array
from tactile_core.errors import TactileError
from tactile_core.parameters import Parameters, parameter, read_yaml
from tactile_core.share import config_file

MAX_SIDE_PX = 8192
PROFILE_HELP = "The kind of sensor: a shipped profile's name, or the path of your own."


@dataclass(frozen=True)
class SensorProfile(Parameters):
    """One YAML file under `config/profiles`, or the user's own."""

    format_version: int = parameter(1, "Version of the file format.", limits=(1, 1))
    size_px: tuple[float, ...] = parameter(
        (320.0, 240.0),
        "Width and height of the published image.",
        unit="px",
        length=2,
        limits=(16, MAX_SIDE_PX),
    )
    m_per_px: float = parameter(
        6.25e-5,
        "Scale at `size_px`. Every length, area and speed is wrong in proportion to it.",
        unit="m",
        limits=(1e-7, 5e-3),
    )
    crop: float = parameter(
        0.0, "Share of each side that a driver cuts off the camera's image.", limits=(0, 0.45)
    )
    quarter_turns: int = parameter(
        0, "Anticlockwise turns that a driver gives the camera's image.", limits=(0, 3)
    )
    usable_area: tuple[float, ...] = parameter(
        (0.0, 0.0, 1.0, 0.0, 1.0, 1.0, 0.0, 1.0),
        "Polygon x1, y1, x2, y2, ... in shares of the image. No contact is found outside.",
        limits=(0, 1),
    )
    markers: str = parameter(
        "auto",
        "Whether the gel has dark dots; `auto` looks for them.",
        choices=("auto", "true", "false"),
    )
    shear_limit_m: float = parameter(
        5e-4,
        "How far a gel without dots can be dragged before it slides. Less travel is not slip.",
        unit="m",
        limits=(0, 0.01),
    )
    skirt_m: float = parameter(
        0.007,
        "How far from a contact shading counts as slope. Less loses depth; more adds shadows.",
        unit="m",
        limits=(1e-4, 0.05),
    )
    device_name: str = parameter("", "Part of the USB product name by which the sensor is found.")
    capture_px: tuple[float, ...] = parameter(
        (0.0, 0.0),
        "Width and height to ask of the camera; zeros keep its own.",
        unit="px",
        length=2,
        limits=(0, MAX_SIDE_PX),
    )
    capture_fps: float = parameter(
        0.0, "Rate to ask of the camera; 0 keeps its own.", unit="Hz", limits=(0, 1000)
    )
    pixel_format: str = parameter(
        "auto", "Format to ask of the camera.", choices=("auto", "mjpg", "yuyv")
    )
    led_control: str = parameter(
        "none", "How the LEDs are set: not at all, or as on a DIGIT.", choices=("none", "digit")
    )
    warmup_frames: int = parameter(
        10, "Frames dropped after connecting, while exposure settles.", limits=(0, 1000)
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(self.usable_area) % 2 or len(self.usable_area) < 6:
            raise TactileError(
                "'usable_area' needs an x and a y for each of three or more corners."
            )

    @staticmethod
    def load(name_or_path: "str | Path | SensorProfile") -> "SensorProfile":
        """A shipped profile by name, or a file."""
        if isinstance(name_or_path, SensorProfile):
            return name_or_path
        path = config_file("profile", name_or_path)
        values = read_yaml(path)
        try:
            if "size_px" in values and "m_per_px" not in values:
                raise TactileError("'size_px' needs 'm_per_px', the scale at that size.")
            return SensorProfile.from_mapping(values)
        except TactileError as error:
            raise TactileError(f"In {path}: {error}") from None

    @property
    def image_px(self) -> tuple[int, int]:
        """`size_px` as whole numbers."""
        return round(self.size_px[0]), round(self.size_px[1])

    def scale_m_per_px(self, shape: tuple[int, ...]) -> float:
        """The scale of the same view at another size or turned."""
        return self.m_per_px * max(self.size_px) / max(shape[:2])

    def usable_mask(self, size_px: tuple[int, int]) -> Array:
        """uint8 image of that width and height: 1 inside the usable area."""
        corners = np.reshape(self.usable_area, (-1, 2))
        if (size_px[0] >= size_px[1]) != (self.size_px[0] >= self.size_px[1]):
            corners = corners[:, ::-1]
        outline = np.rint(corners * size_px).astype(np.int32)
        return cv2.fillPoly(np.zeros(size_px[::-1], np.uint8), [outline], (1,))
