"""The last second of a contact's motion, summed up for the slip model."""

import math
from bisect import bisect_right
from collections import deque
from dataclasses import dataclass

import numpy as np

from tactile_core.arrays import Array
from tactile_core.friction import Friction
from tactile_perception.touch.motion import Step

_SPANS_S = (0.0, 0.1, 0.3, 0.8)  # looking back one frame at least
FEATURES = 9 * len(_SPANS_S) + 8
_UNIT_M = 2e-5  # about the tracker's noise; travels are compressed from here up
_MAX_FRAMES = 256  # covers the longest span up to 320 frames a second


def _as_travel(motion: tuple[float, float, float], radius_m: float) -> Array:
    return np.array([motion[0], motion[1], motion[2] * radius_m])


def _squashed(*travel_m: float) -> float:
    return math.log1p(math.hypot(*travel_m) / _UNIT_M) / 3


@dataclass(frozen=True)
class SlipLimits:
    """Travel that is never slip, whatever the model says."""

    shear_m: float  # on a gel without dots
    tracking_m: float  # on a dotted one


class SlipWindow:
    """One unbroken contact. Slip is the imprint's motion less the skin's.

    Where no dots show the skin, it is taken to follow the object up to the shear limit.
    """

    def __init__(self, limits: SlipLimits, stamp_s: float) -> None:
        self._limits = limits
        self._friction = Friction()
        self._began_s = stamp_s
        self._stamps_s = deque([stamp_s], _MAX_FRAMES)
        # Running totals: slip and skin (each as travel), slip angle, misfit, evidence, frames.
        self._totals = deque([np.zeros(10)], _MAX_FRAMES)
        self._looks: deque[tuple[float, float]] = deque(maxlen=_MAX_FRAMES)  # log area, contrast
        self._usual = [0.0, 0.0]  # the running mean of those
        self._dotted = False

    def add(self, step: Step, stamp_s: float) -> Array:
        """Take the motion up to a later frame, and return the model's input."""
        imprint_m = _as_travel(step.imprint, step.radius_m)
        self._dotted = step.skin is not None
        if step.skin is None:
            slid_m = self._friction.drag(imprint_m, self._limits.shear_m)
        else:
            slid_m = imprint_m - _as_travel(step.skin, step.radius_m)
        extra = (slid_m[2] / step.radius_m, step.misfit, step.evidence, 1)
        look = (math.log(step.area_m2 * 1e6 + 0.2), math.log(step.contrast + 1e-3))
        self._totals.append(self._totals[-1] + np.concatenate([slid_m, imprint_m - slid_m, extra]))
        if not self._looks:
            self._looks.append(look)
            self._usual = list(look)
        self._looks.append(look)
        share = 1 / len(self._looks)
        self._usual = [
            old + (new - old) * share for old, new in zip(self._usual, look, strict=True)
        ]
        self._stamps_s.append(stamp_s)

        features: list[float] = []
        for span_s in _SPANS_S:
            then = self._back(span_s)
            x, y, turn, skin_x, skin_y, skin_turn, _, misfit, evidence, frames = self._since(then)
            features += (
                _squashed(x, y),
                _squashed(turn),
                _squashed(skin_x, skin_y, skin_turn),
                _squashed(x + skin_x, y + skin_y),
                _squashed(turn + skin_turn),
                misfit / frames * 2,
                look[0] - self._looks[then][0],
                look[1] - self._looks[then][1],
                math.sqrt(max(evidence, 0) / frames),
            )
        features += (
            float(self._dotted),
            look[0] / 3,
            look[1] / 2 + 2,
            _squashed(*self._totals[-1][3:6]),
            min(stamp_s - self._began_s, 1.0),
            min((stamp_s - self._stamps_s[-2]) * 25, 2.0),
            look[0] - self._usual[0],
            look[1] - self._usual[1],
        )
        return np.array([features], np.float32)

    def velocity(self) -> tuple[float, float, float, float]:
        """Lately: slip in x and y and of the turning rim, in m/s; and the turn in rad/s."""
        then = self._back(0.06)
        x, y, turn, _, _, _, angle, *_ = self._since(then)
        span_s = self._stamps_s[-1] - self._stamps_s[then]
        return x / span_s, y / span_s, turn / span_s, angle / span_s

    def too_little_travel(self) -> bool:
        """Whether elastic shear or the tracker's own error could explain all recent motion."""
        span_s, least_m = (0.8, self._limits.tracking_m) if self._dotted else (0.1, 1e-9)
        return math.hypot(*self._since(self._back(span_s))[:3]) < least_m

    def _back(self, span_s: float) -> int:
        """Index, from the end, of the newest earlier frame that is at least `span_s` old."""
        count = len(self._stamps_s)
        older = bisect_right(self._stamps_s, self._stamps_s[-1] - span_s + 1e-4, hi=count - 1)
        return max(older - 1, 0) - count

    def _since(self, index: int) -> list[float]:
        return list((self._totals[-1] - self._totals[index]).tolist())
