"""Where a scene's objects come from, with no object on both sides of the split."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
import trimesh
from scipy.cluster.vq import kmeans2

from tactile_core.errors import TactileError
from tactile_core.meshes import read_mesh
from tactile_sim.objects.shapes import MAKERS, Shape, from_parts

SPLITS = ("train", "validation", "test")
_SUFFIXES = (".obj", ".stl", ".ply", ".off", ".glb")
_USUAL_M = (0.02, 0.4)  # the longest side of a mesh that is taken to be in metres
_PATCHES = 14
_MESH_SHARE = 0.3
_WEIGHTS = {"box": 4.0, "cylinder": 2.5, "rounded": 2.0, "bottle": 1.5, "limbs": 1.5}


def split_of(path: Path) -> str:
    """By the file's name alone, so that adding meshes moves none across the split."""
    return SPLITS[(0, 0, 0, 0, 0, 0, 0, 1, 2, 2)[zlib.crc32(path.name.lower().encode()) % 10]]


def mesh_files(folders: Sequence[Path]) -> tuple[Path, ...]:
    """Every mesh in these folders and below."""
    files: list[Path] = []
    for folder in folders:
        found = sorted(p for p in folder.rglob("*") if p.suffix.lower() in _SUFFIXES)
        if not found:
            raise TactileError(f"{folder} is no folder of meshes ({', '.join(_SUFFIXES)}).")
        files += found
    return tuple(files)


@lru_cache(maxsize=1024)
def load_shape(path: Path) -> Shape:
    """A mesh in metres or millimetres. One of any other size is scaled to a length of 11 cm."""
    mesh = read_mesh(path)
    longest = mesh.extents.max()
    units = (unit for unit in (1, 1e-3) if _USUAL_M[0] <= longest * unit <= _USUAL_M[1])
    mesh.apply_scale(next(units, 0.11 / longest))
    bodies = [
        body for body in mesh.split(only_watertight=False, repair=False) if len(body.faces) > 3
    ]
    if 0 < len(bodies) <= 2 * _PATCHES and all(
        body.is_watertight and abs(body.volume) > 0.75 * body.convex_hull.volume for body in bodies
    ):
        return from_parts("mesh", [np.array(body.vertices) for body in bodies], mesh.triangles)
    # Hulls of surface patches make a shell that keeps the hollows open.
    points, faces = trimesh.sample.sample_surface(mesh, 3000, seed=0)
    _, patch_of = kmeans2(points, _PATCHES, minit="++", seed=0)
    inner = points - 0.002 * mesh.face_normals[faces]
    parts = [np.concatenate([points[patch_of == n], inner[patch_of == n]]) for n in set(patch_of)]
    return from_parts("mesh", [part for part in parts if len(part) > 7], mesh.triangles)


@dataclass(frozen=True)
class Catalogue:
    """One side of the split. Procedural shapes are drawn afresh, so no two are alike."""

    split: str = "train"
    meshes: tuple[Path, ...] = ()
    kinds: tuple[str, ...] = tuple(MAKERS)

    def generator(self, seed: int) -> np.random.Generator:
        """Random numbers that no other split shares."""
        return np.random.default_rng([SPLITS.index(self.split), seed])

    def draw(self, rng: np.random.Generator) -> Shape:
        """One object."""
        own = [path for path in self.meshes if split_of(path) == self.split]
        if own and rng.random() < _MESH_SHARE:
            return load_shape(own[rng.integers(len(own))])
        weights = np.array([_WEIGHTS.get(kind, 0.7) for kind in self.kinds])
        return MAKERS[rng.choice(self.kinds, p=weights / weights.sum())](rng)
