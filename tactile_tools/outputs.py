"""Folders and files that commands write into. Nothing is replaced unasked."""

import shutil
from collections.abc import Iterable
from pathlib import Path

from tactile_core.errors import TactileError


def claim_folder(
    folder: Path, names: Iterable[str], overwrite: bool, keep: Iterable[Path] = ()
) -> None:
    """Make sure that these names are free in `folder`. The paths in `keep` are inputs."""
    taken = [folder / name for name in names if (folder / name).exists()]
    if taken and not overwrite:
        raise TactileError(f"{taken[0]} already exists. Choose another --out, or add --overwrite.")
    for path in taken:
        if any(kept.resolve().is_relative_to(path.resolve()) for kept in keep):
            raise TactileError(f"{path} holds an input of this command. Choose another --out.")
    for path in taken:
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink()
    folder.mkdir(parents=True, exist_ok=True)


def unused(path: Path) -> Path:
    """`path`, or the first of path-2, path-3, ... that does not exist."""
    candidate, number = path, 1
    while candidate.exists():
        number += 1
        candidate = path.with_name(f"{path.name}-{number}")
    return candidate
