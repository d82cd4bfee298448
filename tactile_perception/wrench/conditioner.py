"""From a raw wrench to the one that contact causes."""

import math
from collections import deque
from dataclasses import dataclass
from typing import Any

import numpy as np

from tactile_core.arrays import Array
from tactile_core.calibrations import FOLDER_HELP
from tactile_core.errors import TactileError
from tactile_core.models import sigmoid
from tactile_core.parameters import Parameters, parameter
from tactile_core.transforms import TransformTree
from tactile_perception.wrench.payload import GRAVITY_M_S2, Payload

ZERO_WINDOW_S = 0.3
_RELEASE_SHARE = 0.6  # of the thresholds, under which a contact ends
_GRAVITY_EVERY_S = 0.004  # a wrist turns little in this time, and a look-up is slow


@dataclass(frozen=True)
class WrenchSettings(Parameters):
    cutoff_hz: float = parameter(
        30.0,
        "Of the low-pass filter. Lower is smoother, and delays a force stop.",
        unit="Hz",
        limits=(0.1, 5000),
    )
    contact_force_n: float = parameter(
        3.0, "Force at which contact begins.", unit="N", limits=(0.01, 1e4)
    )
    contact_torque_nm: float = parameter(
        0.5, "Torque at which contact begins.", unit="N m", limits=(1e-4, 1e3)
    )
    payload: str = parameter("", "The name of a payload calibration, whose weight is then removed.")
    calibration_dir: str = parameter("", FOLDER_HELP)
    gravity_frame: str = parameter("base_link", "A frame whose z points up.")


@dataclass(frozen=True)
class WrenchResult:
    """In the sensor's frame."""

    wrench: Array  # force in N, then torque in N m
    contact: bool
    probability: float  # one half at the threshold; a soft margin, not a calibrated rate


class WrenchConditioner:
    """One sensor's stream. With a `payload`, `tree` must know the sensor's frame."""

    def __init__(self, tree: TransformTree | None = None, **settings: Any) -> None:
        self.settings = WrenchSettings.from_mapping(settings)
        self._tree = tree or TransformTree()
        self._payload = Payload.load(self.settings.calibration_dir, self.settings.payload)
        self.zeroed = self._payload is not None
        self._zero, self._weight, self._filtered = np.zeros(6), np.zeros(6), np.zeros(6)
        self._weighed_s = -math.inf
        self._recent: deque[tuple[float, Array]] = deque(maxlen=5000)
        self._contact = False

    def process(self, wrench: Array, stamp_s: float, frame_id: str = "") -> WrenchResult:
        """Take force and torque as six numbers."""
        wrench, settings = np.asarray(wrench, float), self.settings
        if wrench.shape != (6,) or not math.isfinite(sum(wrench.tolist()) + stamp_s):
            raise TactileError("A wrench must be six finite numbers. Check the sensor.")
        if self._payload and abs(stamp_s - self._weighed_s) > _GRAVITY_EVERY_S:
            up = self._tree.lookup(settings.gravity_frame, frame_id, stamp_s)
            self._weight = self._payload.wrench(GRAVITY_M_S2 @ up.rotation)
            self._weighed_s = stamp_s
        wrench = wrench - self._weight
        step_s = stamp_s - self._recent[-1][0] if self._recent else -1.0
        if step_s < 0:
            self._recent.clear()
        self._recent.append((stamp_s, wrench))
        while self._recent[0][0] < stamp_s - ZERO_WINDOW_S:
            self._recent.popleft()
        # Stamps that stand still give no rate, and must not freeze the output.
        share = -math.expm1(-2 * math.pi * settings.cutoff_hz * step_s) if step_s > 0 else 1.0
        self._filtered += share * (wrench - self._filtered)
        felt = self._filtered - self._zero
        values = felt.tolist()
        level = max(
            math.hypot(*values[:3]) / settings.contact_force_n,
            math.hypot(*values[3:]) / settings.contact_torque_nm,
        )
        self._contact = level > (_RELEASE_SHARE if self._contact else 1)
        return WrenchResult(felt, self._contact, sigmoid(6 * (level - 1)))

    def zero(self) -> None:
        """Take the last 0.3 s as no contact. Refused if the reading was not steady."""
        if len(self._recent) < 3:
            raise TactileError("There are too few readings to zero on. Check the sensor.")
        readings = np.array([wrench for _, wrench in self._recent])
        if np.linalg.norm(readings[:, :3].std(0)) > self.settings.contact_force_n / 2:
            raise TactileError(
                "The force is not steady. Hold the arm still and free, and try again."
            )
        self._zero, self.zeroed = readings.mean(0), True
