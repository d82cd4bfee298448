"""Where the installed rigs, profiles, views and launch files lie."""

from functools import cache
from importlib.util import find_spec
from pathlib import Path

from tactile_core.errors import TactileError, unknown_name

PACKAGE = "tactile_manipulation"


@cache
def share_dir() -> Path:
    """The folder that holds `config/` and `launch/`: the checkout, or the install's share."""
    code_dir = Path(__file__).resolve().parents[1]
    for folder in (code_dir, *(prefix / "share" / PACKAGE for prefix in code_dir.parents)):
        if (folder / "config" / "fastdds.xml").is_file():
            return folder
    raise TactileError(f"{PACKAGE} is installed without its config folder. Install it again.")


def shipped_names(kind: str) -> dict[str, Path]:
    """The shipped `rig` or `profile` files by name."""
    return {path.stem: path for path in (share_dir() / "config" / f"{kind}s").glob("*.yaml")}


def config_file(kind: str, name_or_path: str | Path) -> Path:
    """A shipped `rig` or `profile` by name, or the user's own by path."""
    shipped = shipped_names(kind)
    path = shipped.get(str(name_or_path).lower(), Path(name_or_path).expanduser())
    if path.is_file():
        return path
    if path.suffix or len(path.parts) > 1:
        raise TactileError(f"There is no {kind} file {path}. Check the path.")
    raise unknown_name(kind, str(name_or_path), shipped)


def message_file(kind: str) -> Path:
    """The installed definition of a type such as `tactile_manipulation/msg/Touch`."""
    package = find_spec(kind.partition("/")[0])
    for prefix in Path(package.origin).parents if package and package.origin else ():
        if (path := prefix / "share" / f"{kind}.msg").is_file():
            return path
    raise TactileError(f"The definition of {kind} is not installed. Build or source its package.")
