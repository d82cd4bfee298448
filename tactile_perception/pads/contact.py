"""Touch, centre of pressure and a contact ellipse for any array of pads."""

from collections import deque
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from tactile_core.arrays import Array
from tactile_core.errors import TactileError
from tactile_core.models import sigmoid
from tactile_core.pads import PadProfile
from tactile_core.parameters import Parameters, parameter
from tactile_perception.pads.edges import NO_EDGE, EdgeEstimator
from tactile_perception.touch.ellipses import ellipse_of
from tactile_perception.touch.results import ContactEllipse, Touch

ZERO_READINGS = 100
_STILL_READINGS = 100
_RELEASE_SHARE = 0.6


@dataclass(frozen=True)
class PadSettings(Parameters):
    """How loads are judged."""

    touch_share: float = parameter(
        0.04,
        "A pad this far above its zero, as a share of full scale, is touched.",
        limits=(1e-6, 1),
    )
    edge_model: str = parameter(
        "", "A file from `tactile train foot-edge`; empty goes by the centre of pressure."
    )


@dataclass(frozen=True)
class PadResult:
    """The ellipse's centre is the centre of pressure, and its pixels are the grid's cells."""

    touch: Touch
    contacts: tuple[ContactEllipse, ...]
    loads: Array  # of each pad, as a share of full scale
    edge: str
    faults: dict[int, str]  # dead or stuck, by channel


class PadAnalyser:
    """One array's stream. Until it is zeroed, each pad's lowest reading stands in for its zero."""

    def __init__(self, profile: str | Path | PadProfile = "presstip", **settings: Any) -> None:
        self.profile, self.settings = PadProfile.load(profile), PadSettings.from_mapping(settings)
        self._edges = EdgeEstimator.load(self.settings.edge_model, self.profile)
        self.zeroed, self.zero_problem = False, ""
        self._zero = np.full(len(self.profile.pads), np.inf)
        self._unloaded: list[Array] | None = None
        self._recent: deque[Array] = deque(maxlen=_STILL_READINGS)
        self._faults: dict[int, str] = {}
        self._count, self._touching = 0, False

    @property
    def zeroing(self) -> bool:
        """Whether it is still gathering unloaded readings."""
        return self._unloaded is not None

    def zero(self) -> None:
        """Take the next 100 readings as unloaded."""
        self._unloaded, self.zero_problem = [], ""

    def process(self, values: Array) -> PadResult:
        """One reading: a number for each channel."""
        values = np.asarray(values, float)
        if values.shape != (self.profile.channels,) or not np.isfinite(values).all():
            raise TactileError(f"A reading must be {self.profile.channels} finite numbers.")
        shares = values[self.profile.pads] / self.profile.full_scale
        self._follow_zero(shares)
        self._watch(shares)
        loads, threshold = np.maximum(shares - self._zero, 0), self.settings.touch_share
        if self._faults:
            # A saturated pad under a foot that is loaded elsewhere too is probably right.
            faulty = np.isin(self.profile.pads, list(self._faults))
            loads[faulty & ~((shares > 0.99) & (loads[~faulty].max(initial=0) > threshold))] = 0
        peak = float(loads.max())
        self._touching = peak > threshold * (_RELEASE_SHARE if self._touching else 1)
        touch = Touch(self._touching, sigmoid(6 * (peak / threshold - 1)), self.zeroed)
        if not self._touching:
            return PadResult(touch, (), loads, NO_EDGE, self._faults)
        # Less a margin, or the noise of idle pads would pull it to the middle.
        weights = np.maximum(loads - 0.25 * threshold, 0)
        weights /= weights.sum()
        middle = weights @ self.profile.spots
        offsets = self.profile.spots - middle
        (xx, xy), (_, yy) = ((offsets.T * weights) @ offsets).tolist()
        area = float((loads > _RELEASE_SHARE * threshold).sum())
        ellipse = ellipse_of(
            tuple(middle.tolist()),
            (xx + 1 / 12, yy + 1 / 12, xy),  # each pad is a square, not a point
            area,
            self.profile.grid.shape,
            self.profile.pitch_m,
        )
        return PadResult(
            touch, (ellipse,), loads, self._edges.predict(loads[None])[0], self._faults
        )

    def _follow_zero(self, shares: Array) -> None:
        if not self.zeroed:
            self._zero = np.minimum(self._zero, shares)
        if self._unloaded is not None:
            self._unloaded.append(shares)
            if len(self._unloaded) == ZERO_READINGS:
                readings, self._unloaded = np.array(self._unloaded), None
                if readings.std(0).max() > self.settings.touch_share / 2:
                    self.zero_problem = (
                        "The load changed while it was zeroed, so the old zero stays."
                    )
                else:
                    self._zero, self.zeroed = readings.mean(0), True

    def _watch(self, shares: Array) -> None:
        """A live pad is never perfectly still while most others move."""
        self._recent.append(shares)
        self._count += 1
        if self._count % 10 == 0 and len(self._recent) == _STILL_READINGS:
            swings = np.ptp(self._recent, axis=0)
            still = np.flatnonzero((swings == 0) & (np.median(swings) > 0))
            self._faults = {
                int(self.profile.pads[n]): "stuck" if shares[n] else "dead" for n in still
            }
