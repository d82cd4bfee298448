"""Slip and in-hand pose over the life of a contact."""

import math
from collections import deque

import numpy as np

from tactile_core.arrays import Array
from tactile_core.images import resized
from tactile_core.models import Model, sigmoid
from tactile_perception.touch.motion import MotionTracker
from tactile_perception.touch.results import InHandPose, Slip
from tactile_perception.touch.slip_window import SlipLimits, SlipWindow

_RELEASE_SHARE = 0.5  # of the threshold, under which an alarm ends


class SlipDetector:
    """Follows one contact from its first frame. Make a new one when contact or time breaks."""

    def __init__(
        self,
        model: Model,
        tracker: MotionTracker,
        limits: SlipLimits,
        threshold: float,
        portrait: bool,
    ) -> None:
        self._model, self._tracker, self._threshold = model, tracker, threshold
        self._limits, self._portrait = limits, portrait
        self._window: SlipWindow | None = None
        self._slipping = False
        self._travel = np.zeros(3)
        # The paper's networks judge whole frames; ours judges the motion.
        self._clip: deque[Array] = deque(maxlen=model.card.preprocessing.get("frames", 0))
        self.features: Array | None = None  # of the last frame, if it could be slip; for training

    def update(self, rgb: Array, coarse: Array, contact: Array, stamp_s: float) -> Slip:
        """Judge the next frame, given its coarse view and that view's contact mask."""
        step = self._tracker.step(coarse, contact)
        if step is None or self._window is None:
            self._window = SlipWindow(self._limits, stamp_s)
            self._slipping, self.features = False, None
            return Slip()
        self._travel += step.imprint
        features = self._window.add(step, stamp_s)
        self.features = None if self._window.too_little_travel() else features
        if self._clip.maxlen:
            probability, incipient = self._judge_clip(rgb), 0.0
        else:
            probability, incipient = (sigmoid(out.item()) for out in self._model.run(features))
            if self.features is None:
                probability, incipient = 0.0, max(incipient, probability)
        self._slipping = probability > self._threshold * (_RELEASE_SHARE if self._slipping else 1)
        if not self._slipping:
            return Slip(False, probability, incipient)
        x_m_s, y_m_s, rim_m_s, turn_rad_s = self._window.velocity()
        x_m_s, y_m_s, turn_rad_s = self._in_image_axes(x_m_s, y_m_s, turn_rad_s)
        speed_m_s = math.hypot(x_m_s, y_m_s)
        rotational = abs(rim_m_s) > speed_m_s
        return Slip(
            True,
            probability,
            incipient,
            rotational,
            math.atan2(y_m_s, x_m_s),
            speed_m_s,
            turn_rad_s,
        )

    @property
    def pose(self) -> InHandPose:
        """The object's travel and turn since this contact began."""
        return InHandPose(*self._in_image_axes(*self._travel.tolist()))

    def _in_image_axes(self, x: float, y: float, turn: float) -> tuple[float, float, float]:
        # The landscape view of a portrait image is its mirror image.
        return (y, x, -turn) if self._portrait else (x, y, turn)

    def _judge_clip(self, rgb: Array) -> float:
        side_px, frames = (self._model.card.preprocessing[key] for key in ("side_px", "frames"))
        self._clip.extend([resized(rgb, (side_px, side_px))] * (1 if self._clip else frames))
        return sigmoid(self._model.run(np.stack(self._clip)[None])[0].item())
