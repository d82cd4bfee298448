"""PyTouch's design, rebuilt from its description. Its weights do not matter for its speed."""

from collections import deque

import cv2
import numpy as np
import torch

from tactile_core.arrays import Array
from tactile_perception.touch.resnets import CLIP_SIDE_PX, ResNet18, SlipResNet

_CLIP_FRAMES = 12


class PyTouchDesign:
    """Per frame: contact area by blur and threshold, ResNet-18 for touch, and one for slip."""

    def __init__(self, reference: Array) -> None:
        torch.set_num_threads(1)
        self._reference = reference
        self._touch = ResNet18(3).eval()
        self._slip = SlipResNet(_CLIP_FRAMES, over_time=False).eval()
        first = cv2.resize(reference, (CLIP_SIDE_PX, CLIP_SIDE_PX))
        self._clip = deque([first] * _CLIP_FRAMES, _CLIP_FRAMES)

    @torch.inference_mode()
    def process(self, rgb: Array, stamp_s: float) -> object:
        """Ellipse, touch logit and slip logit."""
        change = (rgb.astype(float) - self._reference) / 255
        change = np.abs(np.where(change < 0, 0.7 * change, change)).mean(2)
        smooth = cv2.filter2D(change, -1, np.full((64, 64), 1 / 64**2))
        mask = cv2.erode((smooth > 0.04).astype(np.uint8), np.ones((16, 16), np.uint8))
        outlines = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]
        ellipse = next((cv2.fitEllipse(line) for line in outlines if len(line) > 100), None)
        small = (
            torch.from_numpy(cv2.resize(rgb, (64, 64))).permute(2, 0, 1).contiguous()[None] / 255
        )
        self._clip.append(cv2.resize(rgb, (CLIP_SIDE_PX, CLIP_SIDE_PX)))
        return ellipse, self._touch(small), self._slip(torch.from_numpy(np.stack(self._clip))[None])
