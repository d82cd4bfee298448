"""The one node behind every gel sensor."""

from dataclasses import dataclass, replace
from typing import Any

from diagnostic_msgs.msg import DiagnosticStatus
from std_msgs.msg import String

from tactile_core.errors import TactileError
from tactile_core.parameters import Parameters, parameter
from tactile_core.profiles import PROFILE_HELP, SensorProfile
from tactile_drivers.gel.digit import DigitSource
from tactile_drivers.gel.frames import Frame
from tactile_drivers.gel.mjpeg import MjpegSource
from tactile_drivers.gel.uvc import UvcSource
from tactile_drivers.image_topics import ImageTopics
from tactile_drivers.node import DriverNode
from tactile_drivers.reader import Source

_DIGIT_STREAMS = {
    "qvga60": ((320, 240), 60),
    "qvga30": ((320, 240), 30),
    "vga30": ((640, 480), 30),
    "vga15": ((640, 480), 15),
}


@dataclass(frozen=True)
class GelOutputParameters(Parameters):
    """What every publisher of gel frames has."""

    profile: str = parameter("generic", PROFILE_HELP)
    frame_id: str = parameter("gel", "Frame of the images: at the gel's centre, x right, y down.")
    parent_frame: str = parameter(
        "",
        "If set, `frame_id` is fixed to this frame on /tf_static. Leave empty if a URDF does so.",
    )
    position_m: tuple[float, ...] = parameter(
        (0.0, 0.0, 0.0), "Of `frame_id` in `parent_frame`.", unit="m", length=3
    )
    rpy_rad: tuple[float, ...] = parameter(
        (0.0, 0.0, 0.0),
        "Roll, pitch and yaw of `frame_id` in `parent_frame`.",
        unit="rad",
        length=3,
    )
    publish_clock: bool = parameter(
        False, "Under `use_sim_time`, a replay or simulation drives /clock. Only one node may."
    )


@dataclass(frozen=True)
class GelDriverParameters(GelOutputParameters):
    source: str = parameter(
        "uvc",
        "`uvc` is any USB camera, `digit` goes through digit-interface, `mjpeg` reads `url`, "
        "and `replay` plays `path`.",
        choices=("uvc", "digit", "mjpeg", "replay"),
    )
    serial: str = parameter("", "Which sensor. May be empty if only one of its kind is attached.")
    device: str = parameter("", "The camera's /dev path, for sensors without a unique serial.")
    stream: str = parameter(
        "profile",
        "A DIGIT's size and rate. VGA frames tear on many units.",
        choices=("profile", *_DIGIT_STREAMS),
    )
    led_level: int = parameter(15, "A DIGIT's LED brightness; 0 is dark.", limits=(0, 15))
    url: str = parameter("", "The MJPEG stream's address. There is no default.")
    path: str = parameter("", "The video, image folder or bag to replay.")
    topic: str = parameter("", "Which image topic to replay, if the bag has several.")
    fps: float = parameter(
        0.0,
        "Rate of a replayed folder or video; 0 is the video's own, or 30 for a folder.",
        unit="Hz",
        limits=(0, 1000),
    )
    speed: float = parameter(1.0, "How much faster than recorded to replay.", limits=(0.01, 100))
    loop: bool = parameter(False, "Replay again from the start at the end.")


class GelPublisher[P: Parameters](DriverNode[P]):
    """Publishes a source's frames on `image_raw`, and as JPEG to whoever asks for that."""

    def start_frames(self, params: GelOutputParameters, source: Source[Frame], live: bool) -> None:
        """Start publishing. What is not `live` waits for a subscriber and skips nothing."""
        self._frame_id = params.frame_id
        self._images = ImageTopics(self, "image_raw")
        self.mount(params.parent_frame, params.frame_id, params.position_m, params.rpy_rad)
        self.start(source, keep=1 if live else 16, wait_for=[] if live else self._images.publishers)
        if params.publish_clock:
            self.drive_clock()

    def publish(self, reading: Frame) -> None:
        stamp = self.stamp(reading.captured_s, self._frame_id, reading.source_s)
        self._images.publish(reading.rgb, stamp)


class GelDriver(GelPublisher[GelDriverParameters]):
    """Publishes the frames of a DIGIT, a GelSight, any other camera, or a recording."""

    parameters_type = GelDriverParameters

    def __init__(self, name: str = "gel_driver", **options: Any) -> None:
        super().__init__(name, **options)
        self._source = self._make_source()
        self._torn, self._announced = 0, ""
        self._serials = self.publisher(String, "sensor_serial", latched=True)
        self.start_frames(self.params, self._source, live=self.params.source != "replay")

    def publish(self, reading: Frame) -> None:
        serial = self._source.serial if isinstance(self._source, UvcSource) else self.params.serial
        if serial != self._announced:  # perception finds the unit's calibrations by it
            self._announced = serial
            self._serials.publish(String(data=serial))
        super().publish(reading)

    def _make_source(self) -> Source[Frame]:
        params = self.params
        profile = SensorProfile.load(params.profile)
        if params.stream != "profile":
            if profile.led_control != "digit":
                raise TactileError("`stream` is for a DIGIT. Set `capture_px` in the profile.")
            size_px, fps = _DIGIT_STREAMS[params.stream]
            profile = replace(
                profile,
                capture_px=size_px,
                capture_fps=fps,
                size_px=size_px[::-1] if profile.quarter_turns % 2 else size_px,
            )
        if params.source == "replay":
            from tactile_drivers.gel.replay import ReplaySource  # bag readers are slow to import

            def warn(loss: str) -> None:
                self.problem(loss, loss, DiagnosticStatus.WARN)

            return ReplaySource(
                params.path, warn, params.topic, params.fps, params.speed, params.loop
            )
        if params.source == "mjpeg":
            return MjpegSource(profile, params.url)
        kind = DigitSource if params.source == "digit" else UvcSource
        return kind(profile, params.serial, params.device, params.led_level)

    def status(self) -> dict[str, Any]:
        torn = (
            self._source.darkroom.torn if isinstance(self._source, UvcSource | MjpegSource) else 0
        )
        advice = "Torn frames are being withheld. Use a smaller stream or another USB port."
        self.problem("torn frames", advice if torn > self._torn else "", DiagnosticStatus.WARN)
        self._torn = torn
        return super().status() | {"torn": torn}
