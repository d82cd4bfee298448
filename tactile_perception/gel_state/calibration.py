"""A unit's stored depth and force calibrations."""

from typing import Any

import numpy as np

from tactile_core.calibrations import load_calibration
from tactile_core.errors import TactileError
from tactile_core.profiles import SensorProfile
from tactile_perception.gel_state import force, shape
from tactile_perception.gel_state.views import Grid
from tactile_perception.touch.views import FINE_PX

_SAME_SCALE = 0.02


class Calibration:
    """One kind of calibration of one unit, checked against the profile in use."""

    def __init__(
        self, content: dict[str, Any], profile: SensorProfile, weights: tuple[int, int]
    ) -> None:
        self._name = f"The {content['kind']} calibration of {content['serial']}"
        try:
            self.weights = np.asarray_chkfinite(content["weights"], float).reshape(weights)
            self.reference = np.array(content["reference"], np.uint8).reshape(*FINE_PX[::-1], 3)
            self._size_px = tuple(int(side) for side in content["grid_px"])
            self.frame_id = str(content.get("frame_id", ""))
            ratio = profile.scale_m_per_px(self._size_px) / float(content["m_per_px"])
        except (ArithmeticError, KeyError, TypeError, ValueError):
            raise TactileError(f"{self._name} is damaged. Calibrate again.") from None
        if not abs(ratio - 1) < _SAME_SCALE:
            raise TactileError(
                f"{self._name} was made with a profile of another scale. Use that profile."
            )

    def check(self, grid: Grid) -> None:
        """Refuse frames of another shape than it was made on."""
        if any(
            abs(ours - theirs) > 2
            for ours, theirs in zip(self._size_px, grid.size_px, strict=False)
        ):
            raise TactileError(
                f"{self._name} was made on frames of another shape. Calibrate again."
            )


def load_unit(folder: str, serial: str, profile: SensorProfile) -> dict[str, Calibration]:
    """A unit's calibrations by kind."""
    shapes = {"depth": (2, shape.TERMS), "force": (3, force.TERMS)}
    stored = {kind: load_calibration(folder, serial, kind) for kind in shapes}
    return {
        kind: Calibration(content, profile, shapes[kind])
        for kind, content in stored.items()
        if content
    }
