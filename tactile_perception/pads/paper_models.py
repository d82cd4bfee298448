"""The PressTip paper's four regressors. They need scikit-learn, and the LSTM needs torch."""

from collections.abc import Callable

import numpy as np
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import Ridge

from tactile_core.arrays import Array
from tactile_core.dense import DenseNet

_MLP_STEPS, _LSTM_STEPS = 1000, 150  # far fewer than the paper's 2,000 epochs, for a CPU


def fit_paper_model(
    method: str, rows: Array, truth: Array, window: int, seed: int
) -> Callable[[Array], Array]:
    """On windows of raw readings."""
    if method == "forest":
        forest = RandomForestRegressor(50, max_features="sqrt", random_state=seed, n_jobs=-1).fit(
            rows, truth
        )
        return forest.set_params(n_jobs=1).predict  # threads would only slow a single row
    middle, scale = rows.mean(0), rows.std(0) + 1
    scaled = (rows - middle) / scale
    if method == "ridge":
        ridge = Ridge(1.0).fit(scaled.astype(float), truth)
        return DenseNet(((ridge.coef_.T, ridge.intercept_),)).after(middle, scale)
    usual = truth.mean(0)
    centred = (truth - usual).astype(np.float32)
    if method == "lstm":
        regress = _lstm(scaled, centred, window, seed)
        return lambda rows: regress((rows - middle) / scale) + usual

    def batches(rng: np.random.Generator) -> tuple[Array, Callable[[Array], Array]]:
        picked = rng.integers(len(rows), size=128)
        return scaled[picked], lambda outputs: outputs - centred[picked]

    net = DenseNet.fit((rows.shape[1], 500, 50, 3), batches, _MLP_STEPS, 1e-3, seed)
    net.layers[-1][1][:] += usual
    return net.after(middle, scale)


def _lstm(rows: Array, truth: Array, window: int, seed: int) -> Callable[[Array], Array]:
    import torch

    from tactile_core import training

    torch.manual_seed(seed)
    memory = torch.nn.LSTM(rows.shape[1] // window, 500, 2, batch_first=True)
    head = torch.nn.Linear(500, 3)

    def forward(batch: Array) -> torch.Tensor:
        with training.mixed_precision("cpu"):
            return head(
                memory(torch.from_numpy(batch).unflatten(1, (window, -1)))[0][:, -1]
            ).float()

    def losses(rng: np.random.Generator) -> dict[str, torch.Tensor]:
        picked = rng.integers(len(rows), size=32)
        return {
            "error": torch.nn.functional.mse_loss(
                forward(rows[picked]), torch.from_numpy(truth[picked])
            )
        }

    training.fit(
        torch.nn.ModuleList([memory, head]),
        losses,
        training.Schedule(_LSTM_STEPS, 2e-3, seed),
        None,
    )
    return torch.no_grad()(
        lambda rows: np.concatenate(
            [forward(rows[n : n + 256]).numpy() for n in range(0, len(rows), 256)]
        )
    )
