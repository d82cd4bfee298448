"""One step of the insertion policy."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from manipulation_policies.insertion.inputs import SENSES, displacement_m, network_inputs
from tactile_core.arrays import Array
from tactile_core.errors import TactileError
from tactile_core.geometry import limited
from tactile_core.models import Model, RunsModels, sigmoid
from tactile_core.parameters import Parameters, parameter

WEIGHTS_DIR = Path(__file__).parent / "weights"
_SEATED_M, _SEATED_N, _SEATED_STEPS = 0.004, 2.0, 4
_SLOW_M = 0.0012  # a step
_YIELD_M_PER_N = 1.5e-4


@dataclass(frozen=True)
class Pushing(Parameters):
    """How hard a policy may push, in use and in training."""

    max_push_n: float = parameter(
        10.0,
        "Against more force than this, it yields whatever the policy says.",
        unit="N",
        limits=(0.5, 500),
    )
    slow_within_m: float = parameter(
        0.034,
        "It goes slowly this near its goal's height: the hole's depth, and some more.",
        unit="m",
        limits=(0, 1),
    )

    def tempered(
        self, wanted_m: Array, seen: Mapping[str, Array], remaining_m: Array | None
    ) -> Array:
        """The displacement, slowed where a blow could come, and yielding to too much force."""
        forces_n = np.asarray(seen["wrenches"])[:, :3] if "wrenches" in seen else np.zeros((1, 3))
        if (remaining_m is not None and abs(remaining_m[2]) < self.slow_within_m) or np.abs(
            forces_n
        ).max() > _SEATED_N:
            wanted_m = np.append(limited(wanted_m[:2], _SLOW_M), max(wanted_m[2], -_SLOW_M))
        return yielding(wanted_m, forces_n[-4:].mean(0), self.max_push_n)


@dataclass(frozen=True)
class InsertionSettings(Pushing, RunsModels):
    """Which policy."""

    peg_model: str = parameter(
        "simulated",
        "A file from `tactile train peg`, or the shipped one, which knows only the simulator.",
    )
    search: float = parameter(
        1.0, "Scales the random sideways motion with which it was trained.", limits=(0, 5)
    )


@dataclass(frozen=True)
class InsertionStep:
    """What the policy makes of one observation."""

    displacement_m: Array  # over the next period, in the base frame
    code: Array
    contact_probability: float  # in the next period
    seated: bool


class Encoder:
    """Runs a `multimodal` model, or the same inputs through a `peg` model."""

    def __init__(
        self, path: str | Path, task: str, providers: Sequence[str] = ("CPUExecutionProvider",)
    ) -> None:
        self.model = Model(path, task, providers)
        self.learnt = self.model.card.preprocessing
        self.senses: tuple[str, ...] = tuple(self.learnt["shapes"])
        self._blanks = [
            np.zeros(shape, np.uint8 if sense == "rgb" else np.float32)
            for sense, shape in self.learnt["shapes"].items()
        ]

    def run(self, seen: Mapping[str, Array]) -> dict[str, Array]:
        """The outputs by name. A product of experts does without the senses that are missing."""
        for sense, blank in zip(self.senses, self._blanks, strict=True):
            if SENSES[sense] not in seen and self.learnt["fusion"] != "experts":
                raise TactileError(f"this model needs `{SENSES[sense]}`")
            if np.shape(seen.get(SENSES[sense], blank)) != blank.shape:
                raise TactileError(f"`{SENSES[sense]}` must have the shape {blank.shape}")
        outputs = self.model.run(*network_inputs(seen, self.senses, self._blanks))
        if not np.isfinite(outputs[0]).all():
            raise TactileError("an observation is not finite")
        pairs = zip(self.model.outputs, outputs, strict=True)
        return {
            name: values[0]
            for name, values in pairs
            if name != "remaining_m" or self.learnt["knows_goal"]
        }


def yielding(wanted_m: Array, force_n: Array, max_push_n: float) -> Array:
    """The displacement, less any part that would press harder than allowed."""
    size_n = math.hypot(*force_n)
    if size_n < 0.6 * max_push_n:
        return wanted_m
    away = force_n / size_n
    return np.asarray(
        wanted_m + away * max(_YIELD_M_PER_N * (size_n - max_push_n) - float(wanted_m @ away), 0)
    )


class InsertionPolicy:
    """Takes `InsertionSettings`' fields as keywords. Observations are those of `tactile/Peg-v0`."""

    def __init__(self, **settings: Any) -> None:
        self.settings = InsertionSettings.from_mapping(settings)
        name = self.settings.peg_model
        if not name:
            raise TactileError("Name a model file with peg_model:=.")
        self.encoder = Encoder(
            WEIGHTS_DIR / "peg.onnx" if name == "simulated" else name,
            "peg",
            self.settings.providers,
        )
        self._spread = self.settings.search * np.array(self.encoder.learnt["spread"]) * (1, 1, 0)
        self.reset()

    def reset(self, seed: int = 0) -> None:
        """Before each insertion."""
        self._rng, self._seated_steps = np.random.default_rng(seed), 0

    def act(self, seen: Mapping[str, Array]) -> InsertionStep:
        """Raises if the arm should stop."""
        out = self.encoder.run(seen)
        force_n = (
            np.asarray(seen["wrenches"])[-4:, :3].mean(0) if "wrenches" in seen else np.zeros(3)
        )
        wanted_m = displacement_m(self._rng.normal(out["action"], self._spread))
        # It has arrived, as it judges by sight, and something bears it.
        there = "remaining_m" in out and math.hypot(*out["remaining_m"]) < _SEATED_M
        self._seated_steps = (self._seated_steps + 1) * (there and force_n[2] > _SEATED_N)
        return InsertionStep(
            self.settings.tempered(wanted_m, seen, out.get("remaining_m")),
            out["code"],
            sigmoid(float(out["contact"][0])),
            self._seated_steps >= _SEATED_STEPS,
        )
