"""How far each dot of the gel has moved. No grid is assumed, and any dot may be lost."""

from dataclasses import dataclass

import numpy as np

from tactile_core.arrays import Array
from tactile_perception.gel_state.views import Grid, View, dot_centres

_NEIGHBOURS = 6
_MAX_DOTS = 1500
_REACH = 0.48  # of the spacing: any further, and a dot could be its neighbour


@dataclass(frozen=True)
class ShearField:
    """Per dot, in metres from the image's centre: x right, y down."""

    rest_m: Array  # Nx2
    displacement_m: Array  # Nx2; for a lost dot, its neighbours' mean
    found: Array  # bool N


def _squared_distances(first: Array, second: Array) -> Array:
    return (first[:, :1] - second[:, 0]) ** 2 + (first[:, 1:] - second[:, 1]) ** 2


class ShearTracker:
    """Follows the dots of a reference frame."""

    def __init__(self, reference: View, usable: Array, grid: Grid) -> None:
        centres = dot_centres(reference)
        self._rest_px = centres[usable[centres[:, 1].astype(int), centres[:, 0].astype(int)] > 0][
            :_MAX_DOTS
        ]
        self._m_per_px = grid.m_per_px
        self._rest_m = (self._rest_px - (np.array(grid.size_px) - 1) / 2) * grid.m_per_px
        apart = _squared_distances(self._rest_px, self._rest_px)
        self._neighbours = np.argsort(apart, 1)[:, 1 : _NEIGHBOURS + 1]
        nearest = np.take_along_axis(apart, self._neighbours[:, :1], 1)
        self._reach2_px = _REACH**2 * float(np.median(nearest)) if nearest.size else 0.0
        self._moved_px = np.zeros_like(self._rest_px)

    def track(self, frame: View, touching: bool) -> ShearField:
        """Match the next frame's dots, starting from where they were."""
        seen, found = dot_centres(frame)[:_MAX_DOTS], np.zeros(len(self._rest_px), bool)
        moved_px = self._moved_px if touching else np.zeros_like(self._rest_px)
        for _ in range(2 if len(seen) and self._neighbours.size else 0):
            # Neighbours move alike, so their mean predicts better than a dot's own last match.
            expected_px = (
                self._rest_px
                + (
                    moved_px
                    + moved_px.take(self._neighbours.T, 0).sum(0) / self._neighbours.shape[1]
                )
                / 2
            )
            apart = _squared_distances(expected_px, seen)
            match, dots = apart.argmin(1), np.arange(len(apart))
            found = (apart[dots, match] < self._reach2_px) & (apart.argmin(0)[match] == dots)
            moved_px = (seen[match] - self._rest_px) * found[:, None]
            if found.all():
                break
            around = self._neighbours[~found]
            moved_px[~found] = (
                moved_px[around].sum(1) / np.maximum(found[around].sum(1), 1)[:, None]
            )
        self._moved_px = moved_px
        return ShearField(self._rest_m, moved_px * self._m_per_px, found)
