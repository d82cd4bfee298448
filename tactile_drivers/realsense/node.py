"""The RealSense driver."""

import math
from dataclasses import dataclass
from typing import Any

from tactile_core.parameters import Parameters, parameter
from tactile_drivers.node import DriverNode
from tactile_drivers.realsense.source import RealSenseSource, RgbdFrame
from tactile_drivers.rgbd import RgbdPublishers


@dataclass(frozen=True)
class RealSenseParameters(Parameters):
    serial: str = parameter("", "Which camera. May be empty if only one is attached.")
    size_px: tuple[float, ...] = parameter(
        (640.0, 480.0),
        "Width and height of depth and colour.",
        unit="px",
        length=2,
        limits=(16, 4096),
    )
    fps: int = parameter(30, "Frame rate.", unit="Hz", limits=(1, 300))
    path: str = parameter("", "A recording by the RealSense SDK, to play instead of a camera.")
    frame_id: str = parameter(
        "camera_optical_frame", "Frame of the images: z forward, x right, y down."
    )
    link_frame: str = parameter(
        "camera_link",
        "Its parent on /tf_static, at the colour lens with x forward. Empty publishes none.",
    )


class RealSenseDriver(DriverNode[RealSenseParameters]):
    """Publishes colour, depth aligned to it, CameraInfo and the optical frame."""

    parameters_type = RealSenseParameters

    def __init__(self, name: str = "realsense", **options: Any) -> None:
        super().__init__(name, **options)
        params = self.params
        size_px = (round(params.size_px[0]), round(params.size_px[1]))
        source = RealSenseSource(params.serial, size_px, params.fps, params.path)
        self._topics = RgbdPublishers(self)
        self.mount(params.link_frame, params.frame_id, (0, 0, 0), (-math.pi / 2, 0, -math.pi / 2))
        self.start(source, wait_for=self._topics.images if params.path else [])

    def publish(self, reading: RgbdFrame) -> None:
        stamp = self.stamp(reading.captured_s, self.params.frame_id)
        self._topics.publish(reading.rgb, reading.depth_m, reading.camera, stamp)
