"""`tactile score cloth`: how far the first pick is from a true corner."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from tactile_core.arrays import Array
from tactile_perception.cloth.finder import ClothCornerFinder, ClothView
from tactile_sim.cloth.views import capture, random_view, random_world
from tactile_tools.depth_files import listed_scenes
from tactile_tools.workers import Recipe, mapped

_NEAR_PX = 20
Pick = tuple[ClothView, Array]  # what was found, and the true corners in sight


def _error_px(found: ClothView, corners_px: Array) -> float:
    return float(np.nanmin(np.linalg.norm(corners_px - found.corners[0].point_px, axis=1)))


def pick_scores(picks: Sequence[Pick]) -> dict[str, Any]:
    """An image with a corner in sight and no pick counts against `success_rate`."""
    possible = [(found, truth) for found, truth in picks if np.isfinite(truth).any()]
    errors_px = np.array([_error_px(found, truth) for found, truth in possible if found.corners])
    hopeless = [found for found, truth in picks if not np.isfinite(truth).any()]
    return {
        "success_rate": round(float((errors_px < _NEAR_PX).sum() / max(len(possible), 1)), 4),
        "images": len(possible),
        "no_pick": len(possible) - len(errors_px),
        "mean_error_px": round(float(errors_px.mean()), 1) if len(errors_px) else None,
        "median_error_px": round(float(np.median(errors_px)), 1) if len(errors_px) else None,
        "rightly_no_pick": f"{sum(not found.corners for found in hopeless)} of {len(hopeless)}",
    }


def _blanket(recipe: Recipe[ClothCornerFinder], seed: int) -> list[Pick]:
    rng = np.random.default_rng([1, seed])
    world, picks = random_world(rng), []
    for _ in range(3):
        world.disturb()
        view = random_view(rng, world.bed_m, (640, 480))
        depth_m, _, corners_px = capture(world.sheet.smoothed(), view, rng)
        picks.append((recipe().find(depth_m, view.lens), corners_px))
    return picks


def score_picks(seeds: Sequence[int], settings: Mapping[str, Any]) -> dict[str, Any]:
    """Each blanket is disturbed three times, and seen once after each, at 640x480."""
    blankets = mapped(partial(_blanket, Recipe(ClothCornerFinder, settings)), seeds, "blankets")
    return {"episodes": len(seeds)} | pick_scores([pick for picks in blankets for pick in picks])


def score_listed(table: Path, only: Sequence[str], settings: Mapping[str, Any]) -> dict[str, Any]:
    """On a list with `pick_u`, `pick_v`, and `other_corners` as `u v;u v`."""
    finder, picks = ClothCornerFinder(**settings), {}
    for scene in listed_scenes(table, "pick_u", only):
        others = (scene.row.text("other_corners") or "").replace(";", " ").split()
        try:
            corners_px = np.array(
                [scene.row.number("pick_u"), scene.row.number("pick_v"), *others], float
            ).reshape(-1, 2)
        except ValueError:
            raise scene.row.error(
                "other_corners must be whole pairs, as in `10 20;30 40`."
            ) from None
        picks[scene.name] = finder.find(scene.depth_m, scene.camera), corners_px
    errors_px = {
        name: round(_error_px(*pick), 1) if pick[0].corners else None
        for name, pick in picks.items()
    }
    return pick_scores(list(picks.values())) | {"errors_px": errors_px}
