"""Model files: one ONNX graph whose metadata says what it is and where it came from."""

import json
import math
import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from tactile_core.arrays import Array
from tactile_core.errors import TactileError, unknown_name
from tactile_core.parameters import Parameters, parameter

FORMAT_VERSION = 1
MAX_MODEL_BYTES = 1 << 30
_METADATA_KEY = "tactile_manipulation"


@dataclass(frozen=True)
class ModelCard:
    """A model's provenance, stored inside its file."""

    task: str
    architecture: str
    preprocessing: dict[str, Any]
    command: str
    seed: int
    data: str
    scores: dict[str, Any] = field(default_factory=dict)
    format_version: int = FORMAT_VERSION

    def as_metadata(self) -> dict[str, str]:
        """The entries for the ONNX file's metadata."""
        return {_METADATA_KEY: json.dumps(asdict(self))}


def write_card(graph: Any, card: ModelCard, path: Path) -> None:
    """Write an ONNX graph with this card in it, whole or not at all, and the card beside it."""
    from onnx.helper import set_model_props

    set_model_props(graph, card.as_metadata())
    path.with_suffix(".part").write_bytes(graph.SerializeToString())
    path.with_suffix(".part").replace(path)
    rows = "".join(f"| {key} | `{json.dumps(value)}` |\n" for key, value in asdict(card).items())
    path.with_suffix(".md").write_text(f"# {path.name}\n\n| field | value |\n|---|---|\n{rows}")


def relabel(path: Path, card: ModelCard) -> None:
    """Give a model file another card, as once it has been scored."""
    import onnx

    write_card(onnx.load(path, format="protobuf"), card, path)


class Model:
    """A checked model file, run by ONNX Runtime on one thread."""

    def __init__(
        self,
        path: str | Path,
        task: str | tuple[str, ...],
        providers: Sequence[str] = ("CPUExecutionProvider",),
    ) -> None:
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        import onnxruntime as ort

        ort.disable_telemetry_events()
        path = Path(path).expanduser()
        tasks = (task,) if isinstance(task, str) else task
        task = " or ".join(tasks)
        remedy = f"Give a file made by `tactile train {task}`."
        if not path.is_file():
            raise TactileError(f"There is no model file {path}. {remedy}")
        if path.stat().st_size > MAX_MODEL_BYTES:
            raise TactileError(f"{path} is over the 1 GiB limit for a model. {remedy}")
        for provider in providers:
            if provider not in ort.get_available_providers():
                raise unknown_name("ONNX Runtime provider", provider, ort.get_available_providers())
        options = ort.SessionOptions()
        # The networks are small: more threads cost more in wake-ups than they save.
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.enable_cpu_mem_arena = False  # megabytes, for no gain in speed
        options.log_severity_level = 3  # errors only
        try:
            self._session = ort.InferenceSession(str(path), options, providers=list(providers))
        except Exception as error:  # its errors share no base class
            raise TactileError(f"{path} is damaged or is not ONNX ({error}). {remedy}") from None
        try:
            stored = json.loads(self._session.get_modelmeta().custom_metadata_map[_METADATA_KEY])
            newer = stored["format_version"] > FORMAT_VERSION
            if not newer:
                self.card = ModelCard(**stored)
        except (KeyError, TypeError, ValueError):
            raise TactileError(f"{path} has no tactile_manipulation model card. {remedy}") from None
        if newer:
            raise TactileError(f"{path} is from a newer release. Upgrade tactile_manipulation.")
        if self.card.task not in tasks:
            raise TactileError(f"{path} is a {self.card.task} model, not a {task} model. {remedy}")
        # An input is named by its place, since the exporter drops any that the network ignores.
        names = (entry.name for entry in self._session.get_inputs())
        self._inputs = {name: int("".join(filter(str.isdigit, name)) or 0) for name in names}
        self.outputs = [output.name for output in self._session.get_outputs()]

    def run(self, *batches: Array) -> list[Array]:
        """The outputs, in the order of `outputs`."""
        return list(
            self._session.run(
                self.outputs, {name: batches[place] for name, place in self._inputs.items()}
            )
        )


@dataclass(frozen=True)
class RunsModels(Parameters):
    """The parameter of everything that runs a model."""

    providers: tuple[str, ...] = parameter(
        ("CPUExecutionProvider",),
        "ONNX Runtime's providers by preference, such as CUDAExecutionProvider.",
        item=str,
    )


def probabilities(logits: Array) -> Array:
    """Logits as probabilities."""
    return np.asarray(0.5 + 0.5 * np.tanh(logits / 2))


def sigmoid(logit: float) -> float:
    """A logit as a probability."""
    return 0.5 + 0.5 * math.tanh(logit / 2)
