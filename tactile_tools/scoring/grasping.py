"""`tactile score grasp`: the planner sees noisy depth, and physics decides."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import count, islice
from typing import Any

import numpy as np

from tactile_core.arrays import Array
from tactile_core.depth import checked_depth
from tactile_perception.grasping.odds import clues
from tactile_perception.grasping.planner import GraspPlanner
from tactile_perception.grasping.results import CENTRE_ABOVE_TIPS_M, Grasp
from tactile_perception.grasping.search import DenseSearch, SampledSearch
from tactile_sim.objects.staging import Staging
from tactile_sim.objects.views import Viewpoint
from tactile_sim.objects.world import HeapWorld
from tactile_tools.workers import Recipe, mapped

HEAP_OBJECTS = 10
_LOOKS = 3  # noise may hide a grasp in one image


@dataclass(frozen=True)
class Attempt:
    """With no grasp on offer, `quality` is None."""

    quality: float | None
    lifted: int
    kind: str  # of the object, if it was alone
    left: int


def execute(world: HeapWorld, view: Viewpoint, grasp: Grasp) -> int:
    """How many objects the grasp lifted. The hand comes straight down."""
    pose = view.pose @ grasp.pose
    closing = pose.rotation[:, 1]
    tip_m = pose.position_m - (0, 0, CENTRE_ABOVE_TIPS_M)
    return world.try_grasp(tip_m, math.atan2(closing[1], closing[0]), grasp.width_m)


def _random_grasps(planner: GraspPlanner, depth_m: Array, view: Viewpoint) -> Sequence[Grasp]:
    """An antipodal sample on an object, whose jaws can come down."""
    scene = planner.scene(checked_depth(depth_m, view.lens), view.lens)
    if isinstance(scene, str):
        return ()
    first = next(SampledSearch(None, scene, scene.within(None)).rounds())[:1]
    return scene.grasps(first, np.zeros(len(first)))


def _clear(
    staging: Staging, objects: int, policy: str, recipe: Recipe[GraspPlanner], seed: int
) -> list[Attempt]:
    """Until all is gone, nothing is offered, or three in a row fail. A lone object gets one try."""
    planner = recipe()
    world, view, rng = staging.heap(objects, seed, planner.settings.gripper)
    attempts: list[Attempt] = []
    kind = world.shapes[0].kind if objects == 1 else ""
    while (
        world.present
        and not (objects == 1 and attempts)
        and [a.lifted for a in attempts[-3:]] != [0] * 3
    ):
        for _ in range(_LOOKS):
            depth_m = view.capture(world, rng)[0]
            if (
                grasps := _random_grasps(planner, depth_m, view)
                if policy == "random"
                else planner.plan(depth_m, view.lens).grasps
            ):
                break
        else:
            return [*attempts, Attempt(None, 0, kind, len(world.present))]
        attempts.append(
            Attempt(grasps[0].quality, execute(world, view, grasps[0]), kind, len(world.present))
        )
    return attempts


def _summary(runs: Sequence[Sequence[Attempt]]) -> dict[str, Any]:
    attempts = [attempt for run in runs for attempt in run]
    tried = [attempt for attempt in attempts if attempt.quality is not None]
    lifted = sum(attempt.lifted > 0 for attempt in tried)
    return {
        "trials": len(attempts),
        "success_rate": round(lifted / max(len(attempts), 1), 4),  # no offer is a failure
        "nothing_offered": len(attempts) - len(tried),
        "success_when_offered": round(lifted / max(len(tried), 1), 4),
        "predicted_when_offered": round(sum(a.quality or 0 for a in tried) / max(len(tried), 1), 4),
        "lifted_several": sum(attempt.lifted > 1 for attempt in tried),
        "objects_left": sum(run[-1].left for run in runs if run),
    }


def score_grasps(
    staging: Staging, seeds: range, policy: str, settings: Mapping[str, Any]
) -> dict[str, Any]:
    """As many single objects as seeds, and then heaps until as many attempts were made in them."""
    recipe = Recipe(GraspPlanner, ({"method": "cem"} if policy == "cem" else {}) | dict(settings))
    singles = list(mapped(partial(_clear, staging, 1, policy, recipe), seeds, "single objects"))
    heaps: list[list[Attempt]] = []
    fresh = count(seeds.start)
    while (missing := len(seeds) - sum(map(len, heaps))) > 0:
        batch = list(islice(fresh, math.ceil(missing / (HEAP_OBJECTS - 1))))
        heaps += mapped(partial(_clear, staging, HEAP_OBJECTS, policy, recipe), batch, "heaps")
    kinds = Counter(run[0].kind for run in singles if run)
    lifted = Counter(run[0].kind for run in singles if run and run[0].lifted)
    single = _summary(singles) | {
        "by_kind": {k: f"{lifted[k]} of {kinds[k]}" for k in sorted(kinds)}
    }
    return {
        "success_rate": single["success_rate"],
        "episodes": len(seeds),
        "single": single,
        "heap": _summary(heaps) | {"heaps": len(heaps)},
    }


def _trials(staging: Staging, recipe: Recipe[GraspPlanner], seed: int) -> list[Array]:
    planner = recipe()
    world, view, rng = staging.heap(
        (HEAP_OBJECTS, 1, 1, HEAP_OBJECTS, 4, 1)[seed % 6], seed, planner.settings.gripper
    )
    rows = []
    for _ in range(len(world.present)):
        scene = planner.scene(checked_depth(view.capture(world, rng)[0], view.lens), view.lens)
        if isinstance(scene, str) or not len(cells := scene.within(None)):
            break
        search = (SampledSearch if planner.settings.method == "cem" else DenseSearch)(
            planner.model, scene, cells
        )
        found = list(islice(search.rounds(), int(rng.choice((1, 1, 2)))))[-1]
        found = found[scene.in_sight(found)]
        if not len(found):
            break
        # Mostly among the best, since those are the ones whose odds matter.
        ranks = (len(found) * rng.random(3) ** (1.5, 3, 6)).astype(int)
        found = found[np.argsort(-found.logit)[ranks]]
        before = world.saved()
        for grasp, row in zip(scene.grasps(found, found.logit), clues(scene, found), strict=True):
            world.restore(before)
            rows.append(np.append(row, execute(world, view, grasp) == 1))
    return rows


def calibration_trials(staging: Staging, seeds: range, settings: Mapping[str, Any]) -> Array:
    """Rows of a grasp's clues, and then whether it lifted one object."""
    work = partial(_trials, replace(staging, split="train"), Recipe(GraspPlanner, settings))
    return np.array([row for rows in mapped(work, seeds, "calibrating") for row in rows])
