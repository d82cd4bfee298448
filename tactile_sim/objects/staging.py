"""The objects and cameras of a trial."""

import math
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from tactile_core.errors import unknown_name
from tactile_core.jaws import Gripper
from tactile_core.parameters import Parameters, parameter
from tactile_sim.objects.catalogue import SPLITS, Catalogue, mesh_files
from tactile_sim.objects.layouts import arrange
from tactile_sim.objects.shapes import MAKERS
from tactile_sim.objects.views import Viewpoint
from tactile_sim.objects.world import HeapWorld


@dataclass(frozen=True)
class Staging(Parameters):
    """By default, objects that training never saw, under a camera as it is mounted for picking."""

    meshes: tuple[str, ...] = parameter((), "Folders of meshes to draw from too.", item=str)
    kinds: tuple[str, ...] = parameter(tuple(MAKERS), "The procedural shapes.", item=str)
    split: str = parameter("test", "Which objects.", choices=SPLITS)
    max_tilt_rad: float = parameter(
        math.radians(20), "From straight down.", unit="rad", limits=(0, 1.3)
    )
    distances_m: tuple[float, ...] = parameter(
        (0.5, 0.9), "The least and the most.", unit="m", limits=(0.2, 3), length=2
    )

    @cached_property
    def catalogue(self) -> Catalogue:
        """Where the objects come from."""
        for kind in set(self.kinds or ("",)) - set(MAKERS):
            raise unknown_name("kind", kind, MAKERS)
        return Catalogue(
            self.split,
            mesh_files([Path(folder).expanduser() for folder in self.meshes]),
            self.kinds,
        )

    def view(self, rng: np.random.Generator, world: HeapWorld) -> Viewpoint:
        """A random VGA camera."""
        return Viewpoint.random(
            rng,
            world,
            (640, 480),
            self.max_tilt_rad,
            (min(self.distances_m), max(self.distances_m)),
        )

    def heap(
        self, objects: int, seed: int, gripper: Gripper | None = None
    ) -> tuple[HeapWorld, Viewpoint, np.random.Generator]:
        """Dropped objects, for odd seeds into a bin, and the generator that made them."""
        rng = self.catalogue.generator(100 * seed + objects)
        world = HeapWorld(
            arrange(rng, self.catalogue, "heap", objects, seed % 2 == 1), rng, gripper
        )
        return world, self.view(rng, world), rng
