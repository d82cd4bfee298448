"""Signs that a gel or its lighting needs attention."""

from collections import Counter

import cv2
import numpy as np

from tactile_core.arrays import Array

_CHECKS_IN_A_ROW = 3  # what passes sooner is a contact or a flicker
_COLOURS = ("red", "green", "blue")
_DEAD_SHARE = 0.55  # of a colour's earlier share of the light
_DARK_SHARE = 0.15  # of the brightest colour, with nothing to compare with
_MARK_LEVELS = 22
_MARK_PX = 6
_MISFIT = 0.12  # median change in log brightness, once exposure is allowed for


class HealthMonitor:
    """Compares frames in the fine view with the gel as it once was."""

    def __init__(self) -> None:
        self.baseline: Array | None = None  # from the calibration, or the first reference
        self._runs: Counter[str] = Counter()

    def check(
        self, frame: Array, reference: Array | None, contact: Array, usable: Array, looks_free: bool
    ) -> list[str]:
        """Findings that have lasted. `looks_free`: only the reference suggests that contact."""
        if self.baseline is None:
            self.baseline = reference
        free = usable & (1 - cv2.dilate(contact, np.ones((31, 31), np.uint8)))
        free = usable if looks_free else free
        findings = _lighting(frame, self.baseline, usable)
        if not findings and reference is not None and free.mean() > 0.1 * usable.mean():
            findings += _misfit(frame, reference, free)
        if not findings and self.baseline is not None and not contact.any():
            findings += _damage(frame, self.baseline, usable)
        self._runs = Counter({finding: self._runs[finding] + 1 for finding in findings})
        return [finding for finding, count in self._runs.items() if count >= _CHECKS_IN_A_ROW]


def _lighting(frame: Array, baseline: Array | None, usable: Array) -> list[str]:
    now = np.array(cv2.mean(frame, usable)[:3]) + 1
    if now.max() < 12:
        return ["The image is dark. Check the LEDs and `led_level`."]
    kept = now if baseline is None else now / (np.array(cv2.mean(baseline, usable)[:3]) + 1)
    dead = kept < kept.max() * (_DARK_SHARE if baseline is None else _DEAD_SHARE)
    return [
        f"The {c} LED seems dead. Have the sensor repaired."
        for c, d in zip(_COLOURS, dead, strict=True)
        if d
    ]


def _misfit(frame: Array, reference: Array, free: Array) -> list[str]:
    now, then = (image[::4, ::4][free[::4, ::4] > 0] + 12.0 for image in (frame, reference))
    change = np.log(now / then)
    if np.median(np.abs(change - np.median(change, 0)).max(1)) > _MISFIT:
        return ["The reference no longer fits the gel. Free the gel and call renew_reference."]
    return []


def _damage(frame: Array, baseline: Array, usable: Array) -> list[str]:
    now, then = (cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) for image in (frame, baseline))
    light = (cv2.blur(then, (31, 31)) + np.float32(1)) / (cv2.blur(now, (31, 31)) + np.float32(1))
    now = cv2.convertScaleAbs(now * light)
    # Beyond anything the baseline had nearby, so that dots which crept do not count.
    nearby = np.ones((5, 5), np.uint8)
    marks = cv2.max(
        cv2.subtract(now, cv2.dilate(then, nearby)), cv2.subtract(cv2.erode(then, nearby), now)
    )
    if np.count_nonzero((marks > _MARK_LEVELS) & (usable > 0)) >= _MARK_PX:
        return ["The gel has new marks: dirt or damage. Clean it, or replace it and recalibrate."]
    return []
