"""Torn frames: a USB camera that loses bytes wraps its image around at a seam."""

import cv2
import numpy as np

from tactile_core.arrays import Array

_SAMPLES = 12  # lines across the image along which a seam is looked for
_SEAM_LEVELS = 5.0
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
        rows = rgb[:: height // _SAMPLES]
        columns = cv2.resize(rgb, (_SAMPLES, height), interpolation=cv2.INTER_NEAREST)
        jumps = [_jumps(rows), _jumps(cv2.transpose(columns))]
        comparable = [len(line) for line in jumps] == [len(line) for line in self._known]
        if comparable and self._torn_run < _PART_OF_THE_SCENE_AFTER:
            for now, known in zip(jumps, self._known, strict=True):
                at = int((now - known).argmax())
                if now[at] > _SEAM_LEVELS and now[at] > _SHARPNESS * max(
                    known[at], *now[max(at - 3, 0) : max(at - 1, 0)], *now[at + 2 : at + 4]
                ):
                    self._torn_run += 1
                    return True
        self._known, self._torn_run = jumps, 0
        return False


def _jumps(lines: Array) -> Array:
    """Mean step in grey levels between each pair of neighbouring columns."""
    steps = cv2.reduce(
        cv2.absdiff(lines[:, 1:], lines[:, :-1]), 0, cv2.REDUCE_AVG, dtype=cv2.CV_32F
    )
    return np.asarray(steps[0] @ _THIRDS)


_THIRDS = np.full(3, 1 / 3, np.float32)
