"""Users' mesh files."""

from pathlib import Path
from typing import Any

from tactile_core.errors import TactileError

MAX_MESH_BYTES = 200 << 20


def read_mesh(path: Path) -> Any:
    """A Trimesh with some volume, in the file's own units."""
    import trimesh  # most nodes never read a mesh

    if path.is_file() and path.stat().st_size > MAX_MESH_BYTES:
        raise TactileError(f"{path} is over the 200 MiB limit for a mesh. Simplify it.")
    try:
        with path.open("rb") as stream:
            loaded = trimesh.load_mesh(stream, path.suffix[1:].lower(), skip_materials=True)
        mesh = trimesh.Trimesh(loaded.vertices, loaded.faces)
        if not mesh.extents.min() > 1e-3 * mesh.extents.max():
            raise ValueError("it is flat")
    except Exception as error:  # each format's reader has errors of its own
        raise TactileError(f"{path} holds no solid mesh ({error}). Mend or remove it.") from None
    return mesh
