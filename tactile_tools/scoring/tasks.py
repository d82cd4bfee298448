"""Which scoring a task's name stands for."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from tactile_core.errors import TactileError, unknown_name
from tactile_core.parameters import Parameters
from tactile_tools.scoring.guarded_move import score_guarded_move
from tactile_tools.scoring.recordings import score_clips, score_frames
from tactile_tools.scoring.simulated import score_grip, score_slip

TASKS = ("grip", "guarded-move", "touch", "slip")
_POLICIES = ("default", "off")  # `off` ignores what it feels


def score(
    task: str,
    episodes: int = 20,
    seed: int = 0,
    policy: str = "default",
    data: Path | None = None,
    only: Sequence[str] = (),
    settings: Mapping[str, Any] | None = None,
) -> dict[str, Any]:
    """Score a task on labelled `data`, or else on `episodes` simulated trials from `seed` on."""
    settings, seeds = dict(settings or {}), range(seed, seed + episodes)
    if task not in TASKS:
        raise unknown_name("task", task, TASKS)
    if task in ("grip", "guarded-move"):
        if data:
            raise TactileError(f"{task} is scored in simulation. Leave --data out.")
        if policy not in _POLICIES:
            raise unknown_name("policy", policy, _POLICIES)
        if task == "grip":
            return score_grip(seeds, settings, policy != "off") | {"simulated": True}
        Parameters.from_mapping(settings)  # it has none to set
        return score_guarded_move(seeds, policy != "off") | {"simulated": True}
    if policy != "default":
        raise TactileError(f"{task} has no policy. Leave --policy out.")
    if data:
        return (score_frames if task == "touch" else score_clips)(data, only, settings)
    if task == "touch":
        raise TactileError("touch is scored on labelled frames. Give them with --data.")
    return score_slip(seeds, settings) | {"simulated": True}
