"""Which scoring a task's name stands for. Each imports only what it needs."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tactile_core.errors import TactileError, unknown_name
from tactile_core.parameters import Parameters

Scores = dict[str, Any]


@dataclass(frozen=True)
class _Request:
    task: str
    seeds: range
    policy: str
    data: Path | None
    only: Sequence[str]
    settings: dict[str, Any]


def _grip(asked: _Request) -> Scores:
    from tactile_tools.scoring.simulated import score_grip

    return score_grip(asked.seeds, asked.settings, asked.policy != "off")


def _guarded_move(asked: _Request) -> Scores:
    from tactile_tools.scoring.guarded_move import score_guarded_move

    Parameters.from_mapping(asked.settings)  # it has none to set
    return score_guarded_move(asked.seeds, asked.policy != "off")


def _touch(asked: _Request) -> Scores:
    from tactile_tools.scoring.recordings import score_frames

    if not asked.data:
        raise TactileError("touch is scored on labelled frames. Give them with --data.")
    return score_frames(asked.data, asked.only, asked.settings)


def _slip(asked: _Request) -> Scores:
    from tactile_tools.scoring.recordings import score_clips
    from tactile_tools.scoring.simulated import score_slip

    if asked.data:
        return score_clips(asked.data, asked.only, asked.settings)
    return score_slip(asked.seeds, asked.settings)


def _segment(asked: _Request) -> Scores:
    from tactile_sim.objects.staging import Staging
    from tactile_tools.scoring.segmentation import score_heaps, score_scenes

    if asked.data:
        return score_scenes(asked.data, asked.only, asked.settings)
    return score_heaps(Staging.among(asked.settings), asked.seeds, Staging.others(asked.settings))


def _grasp(asked: _Request) -> Scores:
    from tactile_sim.objects.staging import Staging
    from tactile_tools.scoring.grasping import score_grasps

    return score_grasps(
        Staging.among(asked.settings), asked.seeds, asked.policy, Staging.others(asked.settings)
    )


def _classifier(asked: _Request) -> Scores:
    from tactile_sim.objects.staging import Staging
    from tactile_tools.scoring.classifying import score_classifier

    return score_classifier(Staging.from_mapping(asked.settings), asked.seeds)


def _tool_use(asked: _Request) -> Scores:
    from tactile_tools.scoring.tool_use import score_tool_use

    return score_tool_use(asked.task, asked.seeds, asked.policy, asked.settings)


def _peg(asked: _Request) -> Scores:
    from tactile_tools.scoring.peg import score_peg

    return score_peg(asked.seeds, asked.policy, asked.settings)


def _cloth(asked: _Request) -> Scores:
    from tactile_tools.scoring.cloth import score_listed, score_picks

    if asked.data:
        return score_listed(asked.data, asked.only, asked.settings)
    return score_picks(asked.seeds, asked.settings)


def _bed(asked: _Request) -> Scores:
    from tactile_tools.scoring.bed import score_beds

    return score_beds(asked.seeds, asked.policy, asked.settings)


def _pick(asked: _Request) -> Scores:
    from tactile_tools.scoring.pick import score_picking

    return score_picking(asked.seeds, asked.settings)


@dataclass(frozen=True)
class _Task:
    run: Callable[[_Request], Scores]
    baselines: tuple[str, ...] = ()
    takes_data: bool = False


TASKS = {
    "grip": _Task(_grip, ("off",)),  # `off` ignores what it feels
    "guarded-move": _Task(_guarded_move, ("off",)),
    "touch": _Task(_touch, takes_data=True),
    "slip": _Task(_slip, takes_data=True),
    "segment": _Task(_segment, takes_data=True),
    "grasp": _Task(_grasp, ("cem", "random")),
    "classifier": _Task(_classifier),
    "pick": _Task(_pick),
    "cloth": _Task(_cloth, takes_data=True),
    "bed": _Task(_bed, ("highest-point", "oracle")),
    "peg": _Task(_peg, ("spiral",)),
    **dict.fromkeys(
        ("pour-3d", "pour-6d", "scoop-4d", "scoop-6d"), _Task(_tool_use, ("demonstrator", "blind"))
    ),
}


def score(
    task: str,
    episodes: int = 20,
    seed: int = 0,
    policy: str = "default",
    data: Path | None = None,
    only: Sequence[str] = (),
    settings: Mapping[str, Any] | None = None,
) -> Scores:
    """Score a task on labelled `data`, or else on `episodes` simulated trials from `seed` on."""
    if task not in TASKS:
        raise unknown_name("task", task, TASKS)
    known = TASKS[task]
    if data and not known.takes_data:
        raise TactileError(f"{task} is scored in simulation. Leave --data out.")
    if policy != "default" and not known.baselines:
        raise TactileError(f"{task} has no policy. Leave --policy out.")
    if policy not in (policies := ("default", *known.baselines)):
        raise unknown_name("policy", policy, policies)
    scores = known.run(
        _Request(task, range(seed, seed + episodes), policy, data, only, dict(settings or {}))
    )
    return scores if data else scores | {"simulated": True}
