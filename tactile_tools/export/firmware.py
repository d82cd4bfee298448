"""Fills the templates beside this file with a model's numbers."""

from base64 import b64encode
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from tactile_core.dense import DenseNet
from tactile_core.errors import TactileError
from tactile_core.models import Model
from tactile_perception.pads import edges, tilt_features
from tactile_perception.pads.tilt import WEIGHTS_DIR
from tactile_tools.outputs import claim_folder

# What a Raspberry Pi Pico can hold: C keeps weights in its flash, and MicroPython in its RAM.
_MAX_WEIGHTS = {"c": 400_000, "micropython": 16_000}
_SUFFIXES = {"c": "h", "micropython": "py"}
_CHUNK = 192  # weights in a line; a whole layer would need its RAM twice over


def export_model(path: Path, out: Path, language: str, overwrite: bool = False) -> dict[str, Any]:
    """Write `foot_tilt` or `foot_edge`, as a module or as a header."""
    path = WEIGHTS_DIR / "foot-tilt.onnx" if str(path) == "simulated" else path
    card = Model(path, ("foot-tilt", "foot-edge")).card
    layers = [
        np.column_stack([weights.T, bias]).astype("<f4")
        for weights, bias in DenseNet.read(path).layers
    ]
    if (count := sum(layer.size for layer in layers)) > _MAX_WEIGHTS[language]:
        raise TactileError(
            f"{path} has {count} weights, but {language} on a Pico holds "
            f"{_MAX_WEIGHTS[language]}. Train a smaller one."
        )
    name, flat = card.task.replace("-", "_"), np.concatenate([layer.ravel() for layer in layers])
    chunks = [flat[n : n + _CHUNK] for n in range(0, count, _CHUNK)]
    template = Path(__file__).with_name(f"model.{_SUFFIXES[language]}.jinja").read_text()
    text = jinja2.Template(template, trim_blocks=True, undefined=jinja2.StrictUndefined).render(
        name=name,
        # Only numbers are taken from the file, so it cannot put code of its own into the firmware.
        pads=[int(pad) for pad in card.preprocessing["pads"]],
        **{key: float(card.preprocessing.get(key, 0)) for key in ("full_scale", "even")},
        window=int(card.preprocessing.get("window", 0)),
        widths=[layers[0].shape[1] - 1, *map(len, layers)],
        count=count,
        encoded=[b64encode(chunk.tobytes()).decode() for chunk in chunks],
        literals=[", ".join(f"{weight:.8e}f" for weight in chunk) for chunk in chunks],
        constants=tilt_features,
        directions=edges.DIRECTIONS,
    )
    claim_folder(
        out, [(file := out / f"{name}.{_SUFFIXES[language]}").name], overwrite, keep=[path]
    )
    file.write_text(text + "\n")
    return {"file": str(file), "weights": count, "weight_bytes": 4 * count}
