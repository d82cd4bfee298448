"""What a tilt model is shown of the readings so far. Neither kind looks ahead."""

from collections.abc import Sequence

import numpy as np

from tactile_core.arrays import Array

# In readings. `tactile export` writes these same steps out for a microcontroller.
SMOOTHING = (2, 6, 15, 40)
FAST, LEVEL, ACTIVITY = 4, 500, 300
DARK_SHARE = 0.046  # of full scale, added before the logarithm so that noise near 0 stays small
MAX_SWING = 0.1
SCALE_FLOOR, SIDE_FLOOR = 0.02, 0.003
GAIN, SIDE_GAIN = 0.7, 3.0


class AdaptiveFeatures:
    """Each pad against its own recent level and swing, since both change from day to day.

    A row has each pad at each smoothing, then each pad against all the others, and last, which
    foot is the busier.
    """

    def __init__(self, pads: Sequence[int], full_scale: float) -> None:
        self._pads, self._dark = np.array(pads), DARK_SHARE * full_scale
        self._rates = 1 / np.array([*SMOOTHING, FAST, LEVEL])[:, None]
        self._means, self._power = np.zeros((len(self._rates), len(pads))), np.zeros(len(pads))
        self._count = 0
        self.size = (len(SMOOTHING) + 1) * len(pads) + 1

    def step(self, values: Array) -> Array:
        """Take one reading of all channels, and return its row."""
        self._count += 1
        means, logs = self._means, np.log(np.maximum(values[self._pads], 0) + self._dark)
        # Early on, a plain mean of all the readings so far is the better guess.
        means += (logs - means) * np.maximum(self._rates, 1 / self._count)
        band = means[-2] - means[len(SMOOTHING) - 1]
        self._power += (np.minimum(band * band, MAX_SWING) - self._power) * max(
            1 / ACTIVITY, 1 / self._count
        )
        swings = np.sqrt(self._power).reshape(2, -1)
        # A foot's typical swing leaves out its stillest and its wildest pads.
        typical = np.sort(swings)[
            :, swings.shape[1] * 2 // 7 : swings.shape[1] - swings.shape[1] // 7
        ]
        left, right = (typical.sum(1) / typical.shape[1]).tolist()
        scales = (swings + [[left + SCALE_FLOOR], [right + SCALE_FLOOR]]).ravel()
        row = np.empty(self.size, np.float32)
        row[: -1 - len(logs)] = np.tanh(
            (means[: len(SMOOTHING)] - means[-1]) * (GAIN / scales)
        ).ravel()
        row[-1 - len(logs) : -1] = means[0] - means[0].sum() / len(logs)
        row[-1] = SIDE_GAIN * (left - right) / (left + right + SIDE_FLOOR)
        return row


class WindowFeatures:
    """The paper's input: the last raw readings, oldest first. The first one fills the past."""

    def __init__(self, pads: Sequence[int], length: int) -> None:
        self._pads = np.array(pads)
        self._length = length
        self._rows = np.zeros((0, len(pads)), np.float32)
        self.size = length * len(pads)

    def step(self, values: Array) -> Array:
        """Take one reading of all channels, and return its row."""
        newest = np.asarray(values[self._pads], np.float32)[None]
        earlier = self._rows[1:] if len(self._rows) else newest.repeat(self._length - 1, 0)
        self._rows = np.concatenate([earlier, newest])
        return self._rows.ravel()
