"""Which scoring a task's name stands for."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from tactile_core.errors import TactileError, unknown_name
from tactile_tools.scoring.recordings import score_clips, score_frames
from tactile_tools.scoring.simulated import score_grip, score_slip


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
    if task not in ("grip", "touch", "slip"):
        raise unknown_name("task", task, ("grip", "touch", "slip"))
    if task == "grip":
        if data:
            raise TactileError("grip is scored in simulation. Leave --data out.")
        return score_grip(seeds, settings, policy) | {"simulated": True}
    if policy != "default":
        raise TactileError(f"{task} has no policy. Leave --policy out.")
    if data:
        return (score_frames if task == "touch" else score_clips)(data, only, settings)
    if task == "touch":
        raise TactileError("touch is scored on labelled frames. Give them with --data.")
    return score_slip(seeds, settings) | {"simulated": True}
