"""The body's tilt from both feet's pads."""

import math
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np

from tactile_core.arrays import Array
from tactile_core.dense import DenseNet
from tactile_core.errors import TactileError, unknown_name
from tactile_core.models import Model, ModelCard
from tactile_core.pads import PadProfile
from tactile_perception.pads.tilt_features import SMOOTHING, AdaptiveFeatures, WindowFeatures

WEIGHTS_DIR = Path(__file__).parent / "weights"
METHODS = ("adaptive", "ridge", "forest", "mlp", "lstm")  # all but the first are the paper's
PAPER_WINDOW = 60
_STEPS, _BATCH = 700, 256
_DROPPED, _PAD_NOISE, _LEVEL_NOISE, _SIDE_NOISE = 0.3, 0.6, 0.8, 0.3
_HUBER_M_S2 = 2.0


@dataclass(frozen=True)
class TiltInputs:
    """What a model reads, and how its answers lie."""

    channels: int  # of both feet
    pads: tuple[int, ...]
    full_scale: float
    window: int  # 0 for the adaptive features
    up_axis: int = 0
    up_sign: float = 1.0

    def features(self) -> AdaptiveFeatures | WindowFeatures:
        """For a new recording."""
        return (
            WindowFeatures(self.pads, self.window)
            if self.window
            else AdaptiveFeatures(self.pads, self.full_scale)
        )

    def checked(self, pads: Array) -> Array:
        """N x channels floats."""
        if np.ndim(pads) != 2 or np.shape(pads)[1] != self.channels:
            raise TactileError(
                f"Pads must be N x {self.channels}: every channel of the left foot, then of "
                "the right."
            )
        return _finite(pads, "pads")

    def rows(self, pads: Array) -> Array:
        """The features of one whole recording."""
        features, pads = self.features(), self.checked(pads)
        return np.fromiter(
            map(features.step, pads), np.dtype((np.float32, features.size)), len(pads)
        )


def _finite(values: Array, name: str) -> Array:
    values = np.asarray(values, float)
    for row, column in np.argwhere(~np.isfinite(values))[:1]:
        raise TactileError(f"Row {row}, column {column} of the {name} is not a finite number.")
    return values


class FootTiltEstimator:
    """Gives what the body's accelerometer would read. Make one by `fit` or `load`."""

    def __init__(self, inputs: TiltInputs, regress: Callable[[Array], Array]) -> None:
        self.inputs, self.regress = inputs, regress
        self.reset()

    @classmethod
    def fit(
        cls,
        recordings: Sequence[tuple[Array, Array]],
        method: str = METHODS[0],
        profile: str | Path | PadProfile = "presstip",
        window: int = PAPER_WINDOW,
        seed: int = 0,
    ) -> "FootTiltEstimator":
        """From (pads, acceleration) pairs. The paper's methods need `window` and scikit-learn."""
        if method not in METHODS:
            raise unknown_name("method", method, METHODS)
        foot = PadProfile.load(profile)
        pads = tuple(sorted(foot.pads.tolist()) + sorted((foot.pads + foot.channels).tolist()))
        inputs = TiltInputs(
            2 * foot.channels, pads, foot.full_scale, window * (method != "adaptive")
        )
        for number, (readings, acceleration) in enumerate(recordings := list(recordings)):
            if np.shape(acceleration) != (len(readings), 3):
                raise TactileError(
                    f"Recording {number} needs one acceleration of x, y, z for each of its "
                    f"{len(readings)} readings."
                )
        if not sum(len(readings) for readings, _ in recordings):
            raise TactileError("Give at least one recording that has readings.")
        rows = np.concatenate([inputs.rows(readings) for readings, _ in recordings])
        truth = np.concatenate(
            [_finite(acceleration, "acceleration") for _, acceleration in recordings]
        )
        up_axis = int(np.abs(usual := truth.mean(0)).argmax())
        inputs = replace(inputs, up_axis=up_axis, up_sign=math.copysign(1, usual[up_axis]))
        if method == "adaptive":
            return cls(inputs, _adaptive_net(rows, truth.astype(np.float32), len(pads), seed))
        from tactile_perception.pads.paper_models import fit_paper_model

        return cls(inputs, fit_paper_model(method, rows, truth, window, seed))

    @classmethod
    def load(cls, path: str | Path) -> "FootTiltEstimator":
        """A file from `save` or `tactile train foot-tilt`; `simulated` is the shipped one."""
        model = Model(WEIGHTS_DIR / "foot-tilt.onnx" if path == "simulated" else path, "foot-tilt")
        return cls(TiltInputs(**model.card.preprocessing), lambda rows: model.run(rows)[0])

    def save(self, path: str | Path, card: ModelCard | None = None) -> None:
        """As a model file, which needs the `onnx` package."""
        if not isinstance(self.regress, DenseNet):
            raise TactileError("Only a newly fitted adaptive, ridge or mlp model can be saved.")
        card = card or ModelCard(
            "foot-tilt", "dense", {}, "FootTiltEstimator.fit", 0, "the caller's recordings"
        )
        self.regress.save(Path(path), replace(card, preprocessing=asdict(self.inputs)))

    def predict(self, pads: Array) -> Array:
        """N x 3 for one recording, in which row i uses rows 0 to i only."""
        rows = self.inputs.rows(pads)
        return np.asarray(self.regress(rows), float) if len(rows) else np.zeros((0, 3))

    def reset(self) -> None:
        """Forget the readings that `step` has had."""
        self._features = self.inputs.features()

    def step(self, values: Array) -> Array:
        """The acceleration for the next reading of a stream."""
        if np.shape(values) != (self.inputs.channels,) or not math.isfinite(np.sum(values)):
            raise TactileError(
                f"A reading of both feet must be {self.inputs.channels} finite numbers."
            )
        return np.asarray(self.regress(self._features.step(np.asarray(values))[None])[0])

    def roll_pitch_rad(self, acceleration: Array) -> tuple[float, float]:
        """Roll leans from the up axis towards y (z if y is up), and pitch towards the third."""
        up_axis = self.inputs.up_axis
        side_axis = 2 if up_axis == 1 else 1
        up, side, ahead = (
            float(acceleration[n]) for n in (up_axis, side_axis, 3 - up_axis - side_axis)
        )
        return math.atan2(side, self.inputs.up_sign * up), math.atan2(ahead, math.hypot(up, side))


def _adaptive_net(rows: Array, truth: Array, pads: int, seed: int) -> DenseNet:
    """Whole pads are dropped and shifted at random, so that the answer rests on none of them."""
    usual, kinds = truth.mean(0), len(SMOOTHING)
    middle = rows.mean(0) * (np.arange(rows.shape[1]) // pads == kinds)

    def batches(rng: np.random.Generator) -> tuple[Array, Callable[[Array], Array]]:
        picked = rng.integers(len(rows), size=_BATCH)
        batch = rows[picked] - middle
        noise = rng.standard_normal((_BATCH, 2 * pads + 1), np.float32)
        batch[:, :-1] *= np.tile(
            (rng.random((_BATCH, pads)) > _DROPPED) / (1 - _DROPPED), kinds + 1
        )
        batch[:, : kinds * pads] += np.tile(_PAD_NOISE * noise[:, :pads], kinds)
        batch[:, kinds * pads :] += noise[:, pads:] * np.append(
            np.full(pads, _LEVEL_NOISE), _SIDE_NOISE
        )
        return batch, lambda outputs: np.clip(
            outputs + usual - truth[picked], -_HUBER_M_S2, _HUBER_M_S2
        )

    net = DenseNet.fit((rows.shape[1], 64, 32, 3), batches, _STEPS, 5e-3, seed)
    net.layers[-1][1][:] += usual
    return net.after(middle, 1)
