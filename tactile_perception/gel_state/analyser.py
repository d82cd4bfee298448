"""Shape, shear, force and health of one unit, with whatever calibrations it has."""

from typing import Any

import cv2
import numpy as np

from tactile_core.arrays import Array
from tactile_perception.gel_state import force
from tactile_perception.gel_state.calibration import Calibration
from tactile_perception.gel_state.shape import ShapeEstimator
from tactile_perception.gel_state.shear import ShearField, ShearTracker
from tactile_perception.gel_state.views import Grid, View, shading_change


class GelAnalyser:
    """For frames of one shape and one reference. Its inputs are the processor's landscape views."""

    def __init__(
        self, grid: Grid, usable: Array, dotted: bool, calibrations: dict[str, Calibration]
    ) -> None:
        for calibration in calibrations.values():
            calibration.check(grid)
        self.grid, self._dotted, self._force = grid, dotted, calibrations.get("force")
        self._usable = grid.upright(usable)
        depth = calibrations.get("depth")
        self._shape = ShapeEstimator(grid, depth.weights) if depth else None
        self._views: dict[int, View] = {}
        self._dots: ShearTracker | None = None

    def _view(self, slot: int, fine: Array) -> View:
        if slot not in self._views or self._views[slot].fine is not fine:
            self._views[slot] = View(fine, self.grid)
        return self._views[slot]

    def shading(self, fine: Array, reference: Array, contact: Array) -> tuple[Array, Array]:
        """The change in shading on the grid, and the mask of the contacts with their skirts."""
        # The coarse view's pixels are about twice the grid's.
        away_px = self.grid.upright(cv2.distanceTransform(1 - contact, cv2.DIST_L2, 3)) * 2
        near, free = (
            mask.view(np.uint8) & self._usable
            for mask in (away_px < self.grid.skirt_px, away_px > self.grid.skirt_px / 2)
        )
        return shading_change(
            self._view(0, fine), self._view(1, reference), free, self._dotted
        ), near

    def shear(self, fine: Array, reference: Array, contact: Array) -> ShearField | None:
        """The dots' displacements, if there are dots."""
        if self._dotted and self._dots is None:
            self._dots = ShearTracker(self._view(1, reference), self._usable, self.grid)
        return self._dots.track(self._view(0, fine), bool(contact.any())) if self._dots else None

    def analyse(
        self, views: tuple[Array, Array, Array], area_m2: float, with_shear: bool
    ) -> dict[str, Any]:
        """The `shape`, `shear` and `force` of a result, from a frame, its reference and contact."""
        found: dict[str, Any] = {}
        if with_shear or self._force:
            found["shear"] = self.shear(*views)
        shading = self.shading(*views) if area_m2 and (self._shape or self._force) else None
        if self._shape:
            found["shape"] = self._shape.estimate(*shading) if shading else self._shape.flat()
        if self._force:
            terms = (
                force.force_terms(*shading, area_m2, found["shear"])
                if shading
                else np.zeros(force.TERMS)
            )
            found["force"] = force.Force(
                tuple((self._force.weights @ terms).tolist()), self._force.frame_id
            )
        return found
