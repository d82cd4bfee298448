"""`TactileProcessor` as a node."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from diagnostic_msgs.msg import DiagnosticStatus
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import String
from tactile_manipulation.msg import Contacts, Slip, Touch
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import MarkerArray

from tactile_core.arrays import Array
from tactile_core.images import image_rgb, read_rgb
from tactile_core.messages import image_message, image_type
from tactile_core.node import TactileNode
from tactile_core.parameters import parameter
from tactile_core.profiles import PROFILE_HELP
from tactile_core.stamps import seconds
from tactile_perception.gel_state.messages import TOPICS, state_messages
from tactile_perception.touch.messages import (
    contact_frames,
    later_messages,
    marker_array,
    touch_message,
)
from tactile_perception.touch.overlay import draw_overlay
from tactile_perception.touch.processor import TactileProcessor
from tactile_perception.touch.results import TactileResult
from tactile_perception.touch.settings import TactileSettings

_NOTICE_S = 5.0  # how long a passing event stays on /diagnostics


@dataclass(frozen=True)
class TouchParameters(TactileSettings):
    profile: str = parameter("generic", PROFILE_HELP)
    image_topic: str = parameter(
        "image_raw", "The frames. A name that ends in /compressed is read as CompressedImage."
    )
    reference: str = parameter("", "An image file of the untouched gel; else one is taken live.")

    def processor(self) -> TactileProcessor:
        """The processor that these parameters describe, for the node and for `tactile eval`."""
        reference = read_rgb(Path(self.reference)) if self.reference else None
        settings = self.values_of(TactileSettings)
        return TactileProcessor(self.profile, reference, **settings)


class TouchNode(TactileNode[TouchParameters]):
    """Publishes touch, slip and contacts for each frame of one gel sensor."""

    parameters_type = TouchParameters

    def __init__(self, name: str = "touch", **options: Any) -> None:
        super().__init__(name, **options)
        self.processor = self.params.processor()
        kinds = {"touch": Touch, "slip": Slip, "contacts": Contacts, **TOPICS}
        self._results = {topic: self.publisher(kind, topic) for topic, kind in kinds.items()}
        self._overlay = self.publisher(Image, "overlay")
        self._markers = self.publisher(MarkerArray, "markers")
        self._tf = self.publisher(TFMessage, "/tf")
        self._frames, self._busy_s, self._noticed_s = 0, 0.0, 0.0
        self._touching = False
        self.observers: list[Callable[[Array, TactileResult, float], Any]] = []  # with the latency
        self.subscribe(
            image_type(self.params.image_topic), self.params.image_topic, self._on_frame, depth=30
        )
        self.offer("renew_reference", self._renew)
        self._serial = self.params.serial
        if not self._serial:
            self.subscribe(String, "sensor_serial", self._on_serial, required=False, latched=True)

    def _wanted(self, topic: str) -> bool:
        return bool(self._results[topic].get_subscription_count())

    def _on_serial(self, serial: String) -> None:
        self._serial = serial.data
        self.processor.use_unit(serial.data)

    def _on_frame(self, image: Image | CompressedImage) -> None:
        began_s = time.perf_counter()
        rgb = image_rgb(image)
        result = self.processor.process(
            rgb,
            seconds(image.header.stamp),
            lambda touch: self._results["touch"].publish(touch_message(touch, image.header)),
        )
        for topic, message in later_messages(result, image.header):
            self._results[topic].publish(message)
        for topic, message in state_messages(result, image.header, self._wanted):
            self._results[topic].publish(message)
        self._frames += 1
        latency_s = time.perf_counter() - began_s
        self._busy_s += latency_s
        for observer in self.observers:
            observer(rgb, result, latency_s)
        self._touching = result.touch.touching
        if result.notice:
            self._noticed_s = time.monotonic()
            self.problem("frames", result.notice, DiagnosticStatus.WARN)
        if self._overlay.get_subscription_count():
            self._overlay.publish(image_message(draw_overlay(rgb, result), image.header))
        if self._markers.get_subscription_count():
            m_per_px = self.processor.profile.scale_m_per_px(rgb.shape)
            size_m = (rgb.shape[1] * m_per_px, rgb.shape[0] * m_per_px)
            self._markers.publish(marker_array(result, image.header, size_m))
        if result.contacts and image.header.frame_id and self._tf.get_subscription_count():
            self._tf.publish(contact_frames(result, image.header))

    def _renew(self) -> str:
        self.processor.renew_reference()
        return "The next steady frames become the reference. Leave the gel untouched."

    def status(self) -> dict[str, Any]:
        if time.monotonic() - self._noticed_s > _NOTICE_S:
            self.resolved("frames")
        self.hardware_id = self._serial or self.hardware_id
        self.problem("gel", " ".join(self.processor.health()), DiagnosticStatus.WARN)
        referenced = self.processor.reference.coarse is not None
        if self._touching and not referenced:
            advice = (
                "Something seems to have pressed since the start, so there is no reference yet. "
                f"If the gel is free, call {self.get_fully_qualified_name()}/renew_reference."
            )
            self.problem("reference", advice, DiagnosticStatus.WARN)
        else:
            self.resolved("reference")
        return {
            "frames": self._frames,
            "mean_processing_s": round(self._busy_s / max(self._frames, 1), 6),
            "has_reference": referenced,
            "calibrations": ", ".join(self.processor.calibrations) or "none",
        }
