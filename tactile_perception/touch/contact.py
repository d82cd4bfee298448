"""Running the touch and contact model on one frame."""

from dataclasses import dataclass

import cv2
import numpy as np

from tactile_core.arrays import Array
from tactile_core.models import Model
from tactile_core.profiles import SensorProfile
from tactile_perception.touch.views import COARSE_PX, contact_input, landscape

_OUTSIDE = -30.0  # the logit given to everything beyond the usable area
_EDGE_BELOW_PEAK = (
    1.0  # a contact too faint for positive logits is outlined this far under its peak
)


@dataclass(frozen=True)
class Evidence:
    """What the model makes of one frame."""

    touch_logit: float
    contact_logits: Array  # in the coarse view; positive somewhere, whether touched or not


class ContactFinder:
    """The model, kept to a profile's usable area, for frames of one orientation."""

    def __init__(
        self, model: Model, classifier: Model | None, profile: SensorProfile, portrait: bool
    ) -> None:
        """A `classifier`, which finds no contacts, replaces the model's verdict on touch."""
        self._model, self._classifier = model, classifier
        size_px = COARSE_PX[::-1] if portrait else COARSE_PX
        self.usable = landscape(profile.usable_mask(size_px), COARSE_PX)
        self._ceiling = np.where(self.usable, -_OUTSIDE, _OUTSIDE).astype(np.float32)
        self._usable_cells = cv2.resize(self.usable, (20, 15), interpolation=cv2.INTER_AREA)

    def find(self, coarse: Array, reference: Array | None) -> Evidence:
        """Judge a coarse view, with the coarse view of its reference if there is one."""
        packed = contact_input(coarse, reference)[None]
        touch, contact = self._model.run(packed)
        logit = cv2.minMaxLoc(touch[0, 0], self._usable_cells)[1]
        if self._classifier:
            logit = self._classifier.run(packed)[0].item()
        logits = cv2.min(contact[0, 0], self._ceiling)
        peak = cv2.minMaxLoc(logits)[1]
        if peak < _EDGE_BELOW_PEAK:
            logits += _EDGE_BELOW_PEAK - peak
        return Evidence(logit, logits)
