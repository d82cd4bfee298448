"""From a network's logit to the probability that a grasp succeeds in physics.

The networks learn a cautious analytic quality and know nothing of the user's gripper. A logistic
model, fitted to simulated trials, adds what the placed jaws and the segmentation show.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from tactile_core.arrays import Array
from tactile_core.jaws import CELL_M, heights_at
from tactile_core.models import probabilities
from tactile_perception.grasping.scene import Candidates, GraspScene

# Each with the sign that its weight may have. Left free, a weight can come out backwards by chance,
# and the ranking would then seek that fault out.
CLUES = {
    "constant": 0,
    "logit": 1,
    "low_logit": 0,
    "tight": -1,
    "wide": -1,
    "bite": 1,
    "thin_bite": -1,
    "off_middle": -1,
    "lopsided": -1,
    "shared": -1,
    "overtopped": -1,
    "unseen": -1,
}
_ALONG = np.linspace(-1, 1, 13)


def clues(scene: GraspScene, found: Candidates) -> Array:
    """N x len(CLUES)."""
    heights, cells = scene.map, found.cells
    bite_m = heights_at(heights.tops_m, cells, 0) - found.tip_m
    line = (
        cells[:, None]
        + found.axes[:, None] * (found.width_m[:, None] * _ALONG / (2 * CELL_M))[..., None]
    )
    owners, own = heights_at(scene.labels, line, 0), heights_at(scene.labels, cells, 0)
    between = heights_at(heights.filled_m, line, 0) > found.tip_m[:, None]
    counts = np.maximum(between.sum(1), 1)
    y, x = np.nonzero(scene.labels)
    areas, *sums = (np.bincount(scene.labels[y, x], weights, 256) for weights in (None, x, y))
    middles = np.stack(sums, 1)[own] / np.maximum(areas[own], 1)[:, None]
    highest_m = cv2.dilate(heights.tops_m * (scene.labels > 0), np.ones((15, 15), np.uint8))
    columns = (
        np.ones(len(found)),
        found.logit.clip(-6, 6),
        found.logit.clip(-6, -1),
        np.exp(-found.spare_m / 0.002),
        found.width_m / 0.05,
        np.minimum(bite_m / 0.02, 2),
        np.exp(-np.maximum(bite_m, 0) / 0.006),
        np.minimum(np.linalg.norm(cells - middles, axis=1) * CELL_M / 0.03, 2),
        np.abs(between @ _ALONG) / counts * found.width_m / 0.02,
        (between & (owners != own[:, None]) & (owners > 0)).sum(1) / counts,
        np.clip((heights_at(highest_m, cells, 0) - found.tip_m - bite_m) / 0.02, 0, 2),
        1 - heights_at(heights.measured.view(np.uint8), line, 0).mean(1),
    )
    return np.stack(columns, 1)


def success_odds(table: Array, weights: Sequence[float] | None) -> Array:
    """Probabilities from `clues`. A network that is not yet calibrated is taken at its word."""
    return probabilities(table @ weights if weights else table[:, 1])
