"""Torn frames: a USB camera that loses bytes wraps its image around at a seam."""

import cv2
import numpy as np

from tactile_core.arrays import Array

_SAMPLES = 12  # lines across the image along which a seam is looked for
_SEAM_LEVELS = 5.0
_WEAKEST_LEVELS = 2.0  # along three quarters of a seam; a straight contact edge is shorter
_THIRDS = np.full(3, 1 / 3, np.float32)
_SHARPNESS = 4.0  # a seam is one pixel wide; optics blur every real edge over several
_PART_OF_THE_SCENE_AFTER = 30  # frames


class TearDetector:
    """Finds a new, perfectly sharp line across the whole image."""

    def __init__(self) -> None:
        self._known: list[Array] = []
        self._torn_run = 0

    def is_torn(self, rgb: Array) -> bool:
        """Judge the next frame of a stream against the last whole one."""
        height, width = rgb.shape[:2]
        if min(height, width) < _SAMPLES:
            return False
        columns = cv2.resize(rgb, (_SAMPLES, height), interpolation=cv2.INTER_NEAREST)
        across = (rgb[:: height // _SAMPLES], cv2.transpose(columns))
        steps = [cv2.absdiff(lines[:, 1:], lines[:, :-1]) for lines in across]
        jumps = [cv2.reduce(s, 0, cv2.REDUCE_AVG, dtype=cv2.CV_32F)[0] @ _THIRDS for s in steps]
        comparable = [len(line) for line in jumps] == [len(line) for line in self._known]
        if (
            comparable
            and self._torn_run < _PART_OF_THE_SCENE_AFTER
            and any(map(_has_seam, steps, jumps, self._known))
        ):
            self._torn_run += 1
            return True
        self._known, self._torn_run = jumps, 0
        return False


def _has_seam(steps: Array, jumps: Array, known: Array) -> bool:
    """`steps` lie between neighbours on each line; `jumps` are their means over the lines."""
    at = int((jumps - known).argmax())
    if jumps[at] < max(_SEAM_LEVELS, _SHARPNESS * known[at]):
        return False
    beside = max(*jumps[max(at - 3, 0) : max(at - 1, 0)], *jumps[at + 2 : at + 4])
    return bool(
        jumps[at] > _SHARPNESS * beside
        and np.quantile(steps[:, at].mean(1), 0.25) > _WEAKEST_LEVELS
    )
