"""Where to pick a blanket up, and how much of the bed it covers."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from tactile_core.arrays import Array
from tactile_core.depth import Intrinsics, checked_depth
from tactile_core.models import Model, RunsModels, probabilities
from tactile_core.parameters import parameter
from tactile_core.support import Support, along_rays, find_support
from tactile_perception.cloth.planes import (
    BED,
    CLOTH,
    CORNER,
    OFFSET,
    STRIDE,
    averaged,
    cloth_planes,
)
from tactile_perception.segmentation.planes import Reduced, reduced

WEIGHTS_DIR = Path(__file__).parent / "weights"
MAX_CORNERS = 4
_MIRRORS = ((1, 1), (-1, 1), (1, -1), (-1, -1))
_PATCH_M = 0.012


@dataclass(frozen=True)
class ClothSettings(RunsModels):
    """How corners are found."""

    cloth_model: str = parameter(
        "", "A file from `tactile train cloth`; empty for the shipped one."
    )
    max_depth_m: float = parameter(
        1.4, "Anything further away is ignored.", unit="m", limits=(0.1, 30)
    )
    min_confidence: float = parameter(0.25, "Less likely corners are left out.", limits=(0, 1))


@dataclass(frozen=True)
class ClothCorner:
    """A point to pick."""

    point_px: tuple[float, float]
    point_m: tuple[float, float, float]  # on the cloth's surface, in the optical frame
    confidence: float


@dataclass(frozen=True)
class ClothView:
    """Corners, best first; or the reason for none."""

    corners: tuple[ClothCorner, ...] = ()
    reason: str = ""
    coverage: float = 0.0  # the share of the bed or table in view that has cloth on it
    # A coarse image of probabilities.
    cloth: Array = field(default_factory=lambda: np.zeros((1, 1), np.float32))


class ClothCornerFinder:
    """Takes `ClothSettings`' fields as keywords."""

    def __init__(self, **settings: Any) -> None:
        self.settings = ClothSettings.from_mapping(settings)
        self._model = Model(
            self.settings.cloth_model or WEIGHTS_DIR / "cloth.onnx",
            "cloth",
            self.settings.providers,
        )

    def find(self, depth_m: Array, camera: Intrinsics) -> ClothView:
        """Depth is float HxW in metres; 0, NaN and infinity mean no reading."""
        depth_m = checked_depth(depth_m, camera)
        depth_m[depth_m > self.settings.max_depth_m] = np.nan
        if (picked := reduced(depth_m, camera)) is None:
            return ClothView(
                reason=f"Nothing is within {self.settings.max_depth_m:g} m of the camera."
            )
        view, support = averaged(picked), find_support(depth_m, camera)
        cells = self._all_ways(cloth_planes(view, support))
        heat, cloth = probabilities(cells[CORNER]), probabilities(cells[CLOTH])
        # A corner between cells lights them all, so a peak counts its neighbours in.
        mass = cv2.boxFilter(heat, -1, (3, 3), normalize=False, borderType=cv2.BORDER_CONSTANT)
        votes = cells[OFFSET] + np.indices(heat.shape)[::-1] + 0.5
        corners: list[ClothCorner] = []
        while len(corners) < MAX_CORNERS and mass.max() > max(self.settings.min_confidence, 1e-3):
            y, x = (int(at) for at in np.unravel_index(mass.argmax(), mass.shape))
            near = np.s_[max(y - 1, 0) : y + 2, max(x - 1, 0) : x + 2]
            spot = (votes[:, *near] * heat[near]).sum((1, 2)) / heat[near].sum()
            spot_px = np.clip(
                spot * depth_m.shape[::-1] / heat.shape[::-1] - 0.5,
                0,
                np.subtract(depth_m.shape[::-1], 1),
            )
            if point_m := _surface_point_m(depth_m, camera, spot_px):
                corners.append(
                    ClothCorner(tuple(spot_px.tolist()), point_m, min(float(mass[y, x]), 1.0))
                )
            mass[max(y - 2, 0) : y + 3, max(x - 2, 0) : x + 3] = 0
        coverage = _coverage(cloth, probabilities(cells[BED]), view, support)
        return ClothView(
            tuple(corners), "" if corners else "No corner is in view.", coverage, cloth
        )

    def _all_ways(self, planes: Array) -> Array:
        """The mean over the image and its mirror images, since false corners rarely show in all."""
        results = []
        for across, down in _MIRRORS:
            mirrored = (
                planes[:, ::down, ::across]
                * np.array([across, down, *[1] * (len(planes) - 2)], np.float32)[:, None, None]
            )
            cells = self._model.run(mirrored[None])[0][0][:, ::down, ::across]
            cells[OFFSET] *= np.array([across, down], np.float32)[:, None, None]
            results.append(cells)
        return np.asarray(np.mean(results, 0))


def _surface_point_m(
    depth_m: Array, camera: Intrinsics, spot_px: Array
) -> tuple[float, float, float] | None:
    """The nearer readings around a corner are the cloth's; the others lie beside or below it."""
    (x, y), reach = spot_px.round().astype(int), round(_PATCH_M * camera.fx)
    patch_m = depth_m[max(y - reach, 0) : y + reach + 1, max(x - reach, 0) : x + reach + 1]
    if not len(readings_m := patch_m[patch_m > 0]):
        return None
    return tuple(camera.points_m(spot_px[0], spot_px[1], np.percentile(readings_m, 20)).tolist())


def _coverage(cloth: Array, bed: Array, view: Reduced, support: Support | None) -> float:
    areas = (bed > 0.5).astype(np.float32)
    if support:  # a far cell spans more of the bed
        areas /= (
            np.maximum(
                -along_rays(view.camera, view.depth_m.shape, support.up)[::STRIDE, ::STRIDE], 0.2
            )
            ** 3
        )
    return float((areas * cloth).sum()) / max(float(areas.sum()), 1e-6)
