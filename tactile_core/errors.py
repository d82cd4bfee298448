"""The error that users are meant to read."""

from collections.abc import Iterable
from difflib import get_close_matches


class TactileError(ValueError):
    """Bad input or a failed device. The message names the cause and the next step."""


def unknown_name(kind: str, name: str, known: Iterable[str]) -> TactileError:
    """The error for a name that does not exist, with the nearest one and all that do."""
    names = sorted(known)
    nearest = get_close_matches(name.lower(), names, n=1)
    hint = f" Did you mean '{nearest[0]}'?" if nearest else ""
    return TactileError(f"Unknown {kind} '{name}'.{hint} Choose from: {', '.join(names)}.")
