"""Ranked parallel-jaw grasps from one depth image."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from tactile_core.arrays import Array
from tactile_core.depth import Intrinsics, checked_depth
from tactile_core.errors import TactileError
from tactile_core.jaws import CELL_M, Gripper, heights_at, palm_clears, under_jaws_m
from tactile_core.models import Model, probabilities
from tactile_core.parameters import parameter
from tactile_perception.grasping.odds import clues, success_odds
from tactile_perception.grasping.results import Grasp, GraspPlan
from tactile_perception.grasping.scene import Candidates, GraspScene, local_support
from tactile_perception.grasping.search import DenseSearch, SampledSearch, with_crop_logits
from tactile_perception.segmentation.segmenter import Cells, ObjectSegmenter, SegmenterSettings

WEIGHTS_DIR = Path(__file__).parent / "weights"
MAX_SCORED = 1000
_SEGMENTED_PX = 256 * 192  # the objects' outlines come from the height map, so this can be coarse
_GOOD_ENOUGH = 0.95
_APART_M = 0.015
_SIZE_M = {"unit": "m", "limits": (0.002, 0.3)}
_REASONS = {
    "low_quality": "No grasp is likely enough to hold.",
    "too_wide_or_blocked": "The objects are wider than the gripper, or too close to other things.",
    "unmeasured_depth": "The jaws would land where the camera has no reading.",
}


@dataclass(frozen=True)
class GraspSettings(SegmenterSettings):
    """The gripper, and how grasps are found."""

    max_width_m: float = parameter(
        Gripper.max_width_m, "The gripper's full opening.", unit="m", limits=(0.015, 0.4)
    )
    finger_width_m: float = parameter(Gripper.finger_width_m, "Across the closing axis.", **_SIZE_M)
    finger_thickness_m: float = parameter(
        Gripper.finger_thickness_m, "Along the closing axis.", **_SIZE_M
    )
    finger_length_m: float = parameter(
        Gripper.finger_length_m, "From the palm to the fingertips.", **_SIZE_M
    )
    palm_width_m: float = parameter(Gripper.palm_width_m, "Across the closing axis.", **_SIZE_M)
    method: str = parameter(
        "fcn",
        "Score every grasp at once, or search antipodal samples with the GQ-CNN.",
        choices=("fcn", "cem"),
    )
    min_quality: float = parameter(
        0.3, "Grasps less likely to succeed are not offered.", limits=(0, 1)
    )
    max_grasps: int = parameter(10, "How many are offered.", limits=(1, 1000))
    fcn_model: str = parameter("", "A file from `tactile train grasp`; empty for the shipped one.")
    gqcnn_model: str = parameter("", "The same, of `--architecture gqcnn`.")

    @property
    def gripper(self) -> Gripper:
        """Its sizes."""
        return Gripper(*(getattr(self, f.name) for f in fields(Gripper)))


class GraspPlanner:
    """Takes `GraspSettings`' fields as keywords. Grasps come down at right angles to the table."""

    def __init__(self, max_width_m: float = Gripper.max_width_m, **settings: Any) -> None:
        self.settings = GraspSettings.from_mapping({"max_width_m": max_width_m, **settings})
        self.segmenter = ObjectSegmenter(**self.settings.values_of(SegmenterSettings))
        self.model = self._gqcnn if self.settings.method == "cem" else self._load("fcn")

    def _load(self, architecture: str) -> Model:
        path = (
            getattr(self.settings, f"{architecture}_model") or WEIGHTS_DIR / f"{architecture}.onnx"
        )
        model = Model(path, "grasp", self.settings.providers)
        if model.card.architecture != architecture:
            raise TactileError(
                f"{path} is no {architecture}. Give it as {model.card.architecture}_model."
            )
        return model

    @cached_property
    def _gqcnn(self) -> Model:
        return self._load("gqcnn")

    def plan(
        self, depth_m: Array, camera: Intrinsics, mask: Array | None = None, up: Array | None = None
    ) -> GraspPlan:
        """Grasps on objects, and within `mask` (HxW, non-zero) if there is one.

        `up`, in the optical frame, takes the place of the table's normal, as for a full bin.
        """
        depth_m = checked_depth(depth_m, camera)
        mask = _checked_mask(mask, depth_m)
        scene = self.scene(depth_m, camera, mask, up)
        if isinstance(scene, str) or not len(cells := scene.within(mask)):
            reason = scene if isinstance(scene, str) else "Nothing stands above the table there."
            return GraspPlan(
                reason=reason, removed={"off_object": int(np.count_nonzero(depth_m > 0))}
            )
        search = (SampledSearch if self.settings.method == "cem" else DenseSearch)(
            self.model, scene, cells
        )
        grasps: tuple[Grasp, ...] = ()
        for attempt, found in enumerate(search.rounds()):
            seen = found[scene.in_sight(found)]
            inside = seen if mask is None else seen[scene.centred_in(seen, mask)]
            odds = success_odds(clues(scene, inside), self.model.card.preprocessing.get("odds"))
            best = self._distinct(inside, odds)
            grasps = scene.grasps(inside[best], odds[best]) or grasps
            if grasps and (attempt or grasps[0].quality > _GOOD_ENOUGH):
                break
        heat = np.zeros((0, 3))
        if len(search.best_logits):
            pixels = scene.pixels(cells, heights_at(scene.map.filled_m, cells))
            heat = np.column_stack([pixels, probabilities(search.best_logits)])
        if grasps:
            return GraspPlan(grasps, heat=heat)
        removed = search.removed
        removed.update(
            unmeasured_depth=len(found) - len(seen),
            outside_mask=len(seen) - len(inside),
            low_quality=len(inside),
        )
        placing = max(("too_wide_or_blocked", "unmeasured_depth"), key=removed.__getitem__)
        cause = placing if removed[placing] > len(inside) else "low_quality"
        return GraspPlan(
            reason=_REASONS[cause], removed={k: n for k, n in removed.items() if n}, heat=heat
        )

    def scene(
        self, depth_m: Array, camera: Intrinsics, mask: Array | None = None, up: Array | None = None
    ) -> GraspScene | str:
        """The height map around the objects in checked depth, or why there is none."""
        cells = self.segmenter.cells(depth_m, camera, _SEGMENTED_PX)
        if cells is None:
            return "The depth image has no reading."
        wanted, size_px = cells.labels > 0, cells.labels.shape[::-1]
        if mask is not None:
            wanted &= cv2.resize(mask.astype(np.float32), size_px, interpolation=cv2.INTER_AREA) > 0
        if not wanted.any():
            return "No object is in view." if mask is None else "No object is within the mask."
        if not (support := local_support(depth_m, camera, cells, _checked_up(up))):
            return "No table or floor is in view."
        if mask is None:  # what the image's edge cuts may be a robot, a cable or a fixture
            cells = replace(cells, labels=_wholly_in_view(cells))
            if not (wanted := cells.labels > 0).any():
                return "No object is wholly in view. Give a mask to grasp one at the edge."
        y, x = np.nonzero(wanted)
        points_m = camera.resized(depth_m.shape[::-1], size_px).points_m(
            x, y, cells.depth_m[wanted]
        )
        return GraspScene(depth_m, camera, support, points_m, cells.labels, self.settings.gripper)

    def _distinct(self, found: Candidates, odds: Array) -> Array:
        """Rows of the best grasps that lie apart from each other."""
        spots = found.cells @ (1, 1j)
        waiting = np.where(odds >= self.settings.min_quality, odds, -1)
        rows: list[int] = []
        while len(rows) < self.settings.max_grasps and waiting.max(initial=-1) >= 0:
            rows.append(int(waiting.argmax()))
            waiting[np.abs(spots - spots[rows[-1]]) < _APART_M / CELL_M] = -1
        return np.array(rows, int)

    def score(
        self, depth_m: Array, camera: Intrinsics, grasps: Sequence[Grasp], up: Array | None = None
    ) -> tuple[Grasp, ...]:
        """The caller's grasps in order, with the GQ-CNN's quality: 0 if they would hit or miss."""
        depth_m = checked_depth(depth_m, camera)
        given = np.array([(*g.center_px, g.angle_rad, g.depth_m, g.width_m) for g in grasps], float)
        if len(given) > MAX_SCORED or not (np.isfinite(given).all() and (given[..., 3:] > 0).all()):
            raise TactileError(
                f"Give at most {MAX_SCORED} grasps, finite and with depth and width above 0."
            )
        cells = self.segmenter.cells(depth_m, camera, _SEGMENTED_PX)
        support = local_support(depth_m, camera, cells, _checked_up(up)) if cells else None
        if not (len(given) and cells and support):
            return tuple(replace(grasp, quality=0.0) for grasp in grasps)
        x, y, angles_rad, depths_m, widths_m = given.T
        centres_m = camera.points_m(x, y, depths_m)
        # The closing axis is level with the table, and in the image it has the given angle.
        beside_m = camera.points_m(x + np.cos(angles_rad), y + np.sin(angles_rad), depths_m)
        axes = np.cross(np.cross(centres_m, beside_m), support.up)
        scene = GraspScene(depth_m, camera, support, centres_m, cells.labels, self.settings.gripper)
        found = scene.given(centres_m, axes, widths_m)
        free = (
            (found.width_m <= scene.gripper.max_width_m + 1e-6)
            & (found.reach_m > 0)
            & (found.tip_m > 0)
        )
        for n in np.flatnonzero(free):
            at = (scene.obstacles_m, found.cells[n : n + 1], float(found.angle_rad[n]))
            under_m = under_jaws_m(*at, found.width_m[n] / 2 - np.arange(5) * 0.002, scene.gripper)[
                0
            ]
            clear = np.append(under_m < found.tip_m[n], False).argmin()
            found.spare_m[n] = 0.002 * (clear - 1)
            free[n] = clear and palm_clears(*at, found.tip_m[n : n + 1], scene.gripper)[0]
        free &= heights_at(cv2.dilate(scene.labels, None), found.cells, 0) > 0
        odds = np.zeros(len(found))
        table = clues(scene, with_crop_logits(self._gqcnn, scene, found[free]))
        odds[free] = success_odds(table, self._gqcnn.card.preprocessing.get("odds"))
        return tuple(
            replace(grasp, quality=ours.quality, pose=ours.pose, label=ours.label)
            for grasp, ours in zip(grasps, scene.grasps(found, odds), strict=True)
        )


def _wholly_in_view(cells: Cells) -> Array:
    """The labels, less those at the edge of the readings: many cameras leave a blank margin."""
    view = np.zeros(cells.labels.shape, np.uint8)
    cv2.fillConvexPoly(view, cv2.convexHull(cv2.findNonZero(cells.measured.astype(np.uint8))), 1)
    inner = cv2.erode(view, np.ones((5, 5), np.uint8), borderValue=0)
    return np.where(np.isin(cells.labels, cells.labels[inner == 0]), 0, cells.labels)


def _checked_mask(mask: Array | None, depth_m: Array) -> Array | None:
    if mask is not None and np.shape(mask) != depth_m.shape:
        raise TactileError(
            f"The mask's shape is {np.shape(mask)}, but the depth's is {depth_m.shape}."
        )
    return None if mask is None else np.asarray(mask) != 0


def _checked_up(up: Array | None) -> Array | None:
    if up is not None and not (np.shape(up) == (3,) and 0 < math.hypot(*up) < math.inf):
        raise TactileError(f"`up` must be a direction of three numbers, not {up}.")
    return None if up is None else np.divide(up, math.hypot(*up))
