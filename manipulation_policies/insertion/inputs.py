"""Observations as the networks take them, and their actions as displacements."""

from collections.abc import Mapping, Sequence

import numpy as np

from tactile_core.arrays import Array
from tactile_core.insertion import MAX_STEP_M

SENSES = {"rgb": "rgb", "depth": "depth_m", "force": "wrenches", "pose": "motion", "gel": "gels"}
USUAL_SENSES = ("rgb", "force", "pose")
GEL_FEATURES = 6
CODE = 128
_CURVE = 3.0


def network_inputs(
    seen: Mapping[str, Array], senses: Sequence[str], blanks: Sequence[Array]
) -> list[Array]:
    """A batch of one: each sense, or its blank if it is missing, and then which are present."""
    keys = [SENSES[sense] for sense in senses]
    present = np.array([[key in seen for key in keys]], np.float32)
    pairs = zip(keys, blanks, strict=True)
    return [*(np.asarray(seen.get(key, blank), blank.dtype)[None] for key, blank in pairs), present]


def displacement_m(action: Array) -> Array:
    """From -1 to 1, and far finer near 0: one policy must both travel and feel its way."""
    return np.asarray(MAX_STEP_M * np.sinh(_CURVE * np.clip(action, -1, 1)) / np.sinh(_CURVE))


def action_for(wanted_m: Array) -> Array:
    """The inverse of `displacement_m`."""
    return np.asarray(np.arcsinh(wanted_m / MAX_STEP_M * np.sinh(_CURVE)) / _CURVE)
