"""One generator of training data for segmentation and for grasping."""

import numpy as np

from tactile_core.arrays import Array
from tactile_core.jaws import ANGLES_RAD, REACHES_M
from tactile_sim.objects.catalogue import Catalogue
from tactile_sim.objects.labels import label_grasps
from tactile_sim.objects.layouts import LAYOUTS, arrange
from tactile_sim.objects.shapes import hull
from tactile_sim.objects.views import Viewpoint, with_dull_surfaces
from tactile_sim.objects.world import HeapWorld

VIEWS = 6
PLACES = 400
SIZE_PX = (320, 240)


def random_world(catalogue: Catalogue, rng: np.random.Generator) -> tuple[HeapWorld, bool]:
    """From an empty bin to a heap of 20, and whether the objects are of a gripper's size."""
    small = rng.random() < 0.45
    layout = rng.choice(
        LAYOUTS, p=(0.7, 0.12, 0.05, 0.08, 0.05) if small else (0.1, 0.1, 0.25, 0.2, 0.35)
    )
    count = rng.choice(
        [0, 1, *rng.integers((2, 6, 12), (7, 13, 21))],
        p=(0.03, 0.07, 0.3, 0.4, 0.2),
    )
    count = min(count, int(rng.integers(2, 6))) if layout == "cross" else count
    in_bin = rng.random() < (0.8 if count == 0 else 0.45 if small else 0.15)
    if not small and rng.random() < 0.6:  # groceries
        catalogue = Catalogue(catalogue.split, (), ("box", "cylinder", "plate", "bowl", "cup"))
    scale = 1 if small else rng.uniform(1.7, 3.2)
    return HeapWorld(arrange(rng, catalogue, layout, count, in_bin, scale), rng), small


def scene_example(catalogue: Catalogue, grasps: bool, seed: int) -> dict[str, Array]:
    """Several views of one world, and the grasp labels that they share (NaN places are unused)."""
    rng = catalogue.generator(seed)
    world, small = random_world(catalogue, rng)
    places_m = np.full((PLACES, 2), np.nan, np.float32)
    qualities = np.zeros((PLACES, len(ANGLES_RAD), len(REACHES_M)), np.float16)
    if grasps and world.present and (small or rng.random() < 0.15):
        walls = [hull(part) for part in world.container.parts_m()] if world.container else []
        places, found = label_grasps(world.triangles_m(), walls, world.loads(), PLACES, rng)
        places_m[: len(places)], qualities[: len(places)] = places, found
    depths, labels, cameras = [], [], []
    for _ in range(VIEWS):
        view = Viewpoint.random(rng, world, SIZE_PX)
        depth_m, seen = view.capture(world, rng)
        depths.append(np.round(with_dull_surfaces(depth_m, seen, rng) * 1000).astype(np.uint16))
        labels.append(seen)
        cameras.append([view.lens.fx, *view.pose.position_m, *view.pose.quaternion])
    return {
        "depth_mm": np.stack(depths),
        "labels": np.stack(labels),
        "cameras": np.array(cameras),  # focal length, then the pose in the world
        "places_m": places_m,
        "qualities": qualities,
    }
