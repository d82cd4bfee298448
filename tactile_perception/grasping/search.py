"""Ways of finding candidates: all at once by convolution, or by sampling as Dex-Net 2.0 does."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import cv2
import numpy as np

from tactile_core.arrays import Array
from tactile_core.jaws import ANGLES_RAD, CELL_M, REACHES_M, UNMEASURED_M, heights_at
from tactile_core.models import Model
from tactile_perception.grasping.scene import Candidates, GraspScene

_HOPELESS_LOGIT = -4.5
_FIRST_CELLS, _MORE_CANDIDATES = 100, 3000
_EDGE_SLOPE = 0.6
_MAX_EDGE_CELLS = 700
_FRICTION = 0.8
_FIRST_DRAW, _REDRAW, _ROUNDS, _ELITE = 250, 50, 3, 0.25


def _best(values: Array, count: int) -> Array:
    return (
        np.argpartition(-values, count)[:count] if len(values) > count else np.arange(len(values))
    )


class DenseSearch:
    """Scores every angle and reach at each of `cells`."""

    def __init__(self, model: Model, scene: GraspScene, cells: Array) -> None:
        self._scene, self._cells = scene, cells
        blocks = model.run(scene.map.planes()[None])[0][0]
        x, y = cells.T
        self._logits = blocks.reshape(*blocks.shape[:2], 2, 2, -1)[y // 2, x // 2, y % 2, x % 2]
        self.best_logits = self._logits.max(1)
        self.removed: Counter[str] = Counter()

    def rounds(self) -> Iterator[Candidates]:
        """First each good cell's best angle. Then, for a caller who wants more, all the rest."""
        reaches, choices = len(REACHES_M), self._logits.shape[1]
        rows = _best(self.best_logits, _FIRST_CELLS)
        turns = self._logits[rows].argmax(1) // reaches
        first = ((rows * choices + turns * reaches)[:, None] + np.arange(reaches)).ravel()
        yield self._placed(first[self._logits.take(first) > _HOPELESS_LOGIT])
        hopeful = np.flatnonzero(self._logits > _HOPELESS_LOGIT)
        hopeful = hopeful[_best(self._logits.take(hopeful), _MORE_CANDIDATES)]
        found = self._placed(hopeful)
        yield found
        # Only a caller with nothing to offer gets this far.
        seen_m = np.where(self._scene.obstacles_m < UNMEASURED_M, self._scene.obstacles_m, 0)
        unblocked = len(self._placed(hopeful, seen_m))
        self.removed["low_quality"] = self._logits.size - len(hopeful)
        self.removed["too_wide_or_blocked"] = len(hopeful) - max(unblocked, len(found))
        self.removed["unmeasured_depth"] = max(unblocked - len(found), 0)

    def _placed(self, picks: Array, obstacles_m: Array | None = None) -> Candidates:
        rows, turns, levels = np.unravel_index(
            picks, (len(self._cells), len(ANGLES_RAD), len(REACHES_M))
        )
        return self._scene.placed(
            self._cells[rows], turns, REACHES_M[levels], self._logits.take(picks), obstacles_m
        )


def antipodal_pairs(scene: GraspScene, count: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """Centres and angles of pairs of edges that face away from each other within friction."""
    smooth_m = cv2.GaussianBlur(scene.map.filled_m, (0, 0), 1)
    slopes = np.dstack([cv2.Sobel(smooth_m, -1, x, 1 - x, scale=1 / (8 * CELL_M)) for x in (1, 0)])
    steepness = np.linalg.norm(slopes, axis=2)
    near = cv2.dilate(scene.labels, np.ones((3, 3), np.uint8)) > 0
    edges = rng.permutation(np.argwhere((steepness > _EDGE_SLOPE) & near))[:_MAX_EDGE_CELLS]
    spots = edges[:, 1] + 1j * edges[:, 0]
    uphill = slopes[tuple(edges.T)] @ (1, 1j) / steepness[tuple(edges.T)]
    spans = spots - spots[:, None]
    lengths = np.abs(spans)
    facing = (spans * uphill.conj()[:, None]).real > lengths / math.hypot(1, _FRICTION)
    first, second = np.nonzero(facing & facing.T & (lengths < scene.gripper.max_width_m / CELL_M))
    drawn = rng.permutation(len(first))[:count]
    centres = (spots[first[drawn]] + spots[second[drawn]]) / 2
    return np.stack([centres.real, centres.imag], 1), np.angle(spans[first[drawn], second[drawn]])


def with_crop_logits(model: Model, scene: GraspScene, found: Candidates) -> Candidates:
    """As the GQ-CNN scores them."""
    if not len(found):
        return found
    return replace(
        found, logit=model.run(scene.map.crops(found.cells, found.angle_rad, found.tip_m))[0]
    )


class SampledSearch:
    """Antipodal samples, refined by the cross-entropy method. Without a model, just the samples."""

    def __init__(self, model: Model | None, scene: GraspScene, cells: Array) -> None:
        self._model, self._scene = model, scene
        self._allowed = np.zeros(scene.labels.shape, np.uint8)
        self._allowed[cells[:, 1], cells[:, 0]] = 1
        self._rng = np.random.default_rng(len(cells))  # one image, one answer
        self.best_logits = np.zeros(0)
        self.removed: Counter[str] = Counter()

    def rounds(self) -> Iterator[Candidates]:
        """All that were scored, at once."""
        rng = self._rng
        centres, angles_rad = antipodal_pairs(self._scene, _FIRST_DRAW, rng)
        found = self._scored(centres, angles_rad, rng.uniform(0.005, REACHES_M[-1], len(centres)))
        for _ in range(_ROUNDS if self._model and len(found) else 0):
            # A mixture with one Gaussian on each of the best grasps so far.
            elite = found[_best(found.logit, math.ceil(_ELITE * min(len(found), _REDRAW)))]
            means = elite[rng.integers(len(elite), size=_REDRAW)]
            reach_m = rng.normal(means.reach_m, 0.005).clip(0.005, REACHES_M[-1])
            found += self._scored(
                rng.normal(means.cells, 1), rng.normal(means.angle_rad, 0.15), reach_m
            )
        yield found

    def _scored(self, centres: Array, angles_rad: Array, reach_m: Array) -> Candidates:
        kept = heights_at(self._allowed, centres, 0) > 0
        turns = np.round(angles_rad[kept] / ANGLES_RAD[1]).astype(int) % len(ANGLES_RAD)
        found = self._scene.placed(centres[kept], turns, reach_m[kept], np.zeros(len(turns)))
        self.removed["off_object"] += len(centres) - len(turns)
        self.removed["too_wide_blocked_or_unmeasured"] += len(turns) - len(found)
        return with_crop_logits(self._model, self._scene, found) if self._model else found
