"""The direction in which a foot is borne, of eight."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from tactile_core.arrays import Array
from tactile_core.dense import DenseNet
from tactile_core.errors import TactileError, unknown_name
from tactile_core.models import Model
from tactile_core.pads import PadProfile

# As on a PressTip: N is towards the first column, and E towards the first row.
DIRECTIONS = ("N", "NE", "E", "SE", "S", "SW", "W", "NW")
NO_EDGE = "none"
METHODS = ("mirrored", "centre", "ridge", "forest")
_EVEN = 0.3  # loads whose deviation is under this share of their mean show no edge


def standardised(loads: Array) -> Array:
    """Each row less its mean and over its deviation, so that the body's weight drops out."""
    return np.asarray(
        (loads - loads.mean(1, keepdims=True)) / (loads.std(1, keepdims=True) + 1e-9), np.float32
    )


def _bearings(profile: PadProfile) -> Array:
    """Each pad as a complex number: the real axis is N, and the imaginary one E."""
    half = np.maximum(np.array(profile.grid.shape[::-1]) - 1, 1) / 2
    return np.asarray((1 - profile.spots / half) @ (1, 1j))


def centre_net(profile: PadProfile) -> DenseNet:
    """How far the centre of pressure lies along each direction. It needs no training."""
    weights = (_bearings(profile)[:, None] * np.exp(-1j * np.arange(8) * math.pi / 4)).real
    return DenseNet(((weights.astype(np.float32), np.zeros(8, np.float32)),))


@dataclass(frozen=True)
class EdgeEstimator:
    """`scores` takes standardised loads to one score for each direction."""

    scores: Callable[[Array], Array]
    even: float = _EVEN

    @classmethod
    def load(cls, path: str, profile: PadProfile) -> "EdgeEstimator":
        """A file from `tactile train foot-edge`, or with no path the centre of pressure."""
        if not path:
            return cls(centre_net(profile))
        model = Model(path, "foot-edge")
        if model.card.preprocessing["pads"] != profile.pads.tolist():
            raise TactileError(f"{path} was trained for another layout of pads.")
        return cls(lambda rows: model.run(rows)[0], model.card.preprocessing["even"])

    @classmethod
    def fit(
        cls,
        loads: Array,
        directions: Sequence[str],
        profile: PadProfile,
        method: str = METHODS[0],
        seed: int = 0,
    ) -> "EdgeEstimator":
        """From zeroed loads, N x pads, and their directions. Ridge and forest need scikit-learn."""
        if method not in METHODS:
            raise unknown_name("method", method, METHODS)
        edged = np.array(directions) != NO_EDGE
        if not edged.any():
            raise TactileError("No example has an edge.")
        unevenness = loads.std(1) / (loads.mean(1) + 1e-9)
        even = min(_EVEN, float(unevenness[edged].min()))
        if not edged.all():  # the threshold that parts the two best
            even = float(
                max(
                    np.quantile(unevenness, np.linspace(0, 1, 200)),
                    key=lambda at: np.sum((unevenness >= at) == edged),
                )
            )
        inputs = standardised(loads[edged])
        classes = np.array([DIRECTIONS.index(d) for d in directions if d != NO_EDGE])
        if method == "centre":
            return cls(centre_net(profile), even)
        if method == "mirrored":
            return cls(_mirrored_net(inputs, classes, profile, seed), even)
        from sklearn.ensemble import RandomForestRegressor
        from sklearn.linear_model import Ridge

        # Regression on one-hot rows is what a ridge classifier does, and how a forest votes.
        if method == "forest":
            return cls(
                RandomForestRegressor(25, max_features="sqrt", random_state=seed)
                .fit(inputs, np.eye(8)[classes])
                .predict,
                even,
            )
        ridge = Ridge(1.0).fit(inputs, np.eye(8)[classes])
        return cls(DenseNet(((ridge.coef_.T, ridge.intercept_),)), even)

    def predict(self, loads: Array) -> list[str]:
        """A direction, or `none`, for each row of zeroed loads."""
        uneven = loads.std(1) > self.even * loads.mean(1)
        best = self.scores(standardised(loads)).argmax(1)
        return [DIRECTIONS[n] if edged else NO_EDGE for n, edged in zip(best, uneven, strict=True)]


def _mirrored_net(inputs: Array, classes: Array, profile: PadProfile, seed: int) -> DenseNet:
    """Learns from the examples, their mirror images, and ideal edges, all under pad noise."""
    bearings = _bearings(profile)
    mirrors = (bearings, bearings.conj(), -bearings.conj(), -bearings)
    sources = np.array([np.abs(bearings - mirrored[:, None]).argmin(1) for mirrored in mirrors])
    turned = np.array([np.arange(8), -np.arange(8), 4 - np.arange(8), 4 + np.arange(8)]) % 8
    along = centre_net(profile).layers[0][0].T

    def batches(rng: np.random.Generator) -> tuple[Array, Callable[[Array], Array]]:
        rows = rng.integers(len(inputs), size=64)
        ways = rng.integers(4, size=64)
        ideal = rng.integers(8, size=64)
        made = standardised(np.tanh(3 * (along[ideal] - rng.uniform(-0.7, 0.4, (64, 1)))))
        batch = np.concatenate([inputs[rows[:, None], sources[ways]], made])
        truth = np.eye(8, dtype=np.float32)[np.append(turned[ways, classes[rows]], ideal)]

        def gradient(scores: Array) -> Array:
            odds = np.exp(scores - scores.max(1, keepdims=True))
            return np.asarray(odds / odds.sum(1, keepdims=True) - truth)

        return standardised(batch + rng.normal(0, 0.6, batch.shape)), gradient

    return DenseNet.fit((len(bearings), 32, 8), batches, 1500, 0.01, seed)
