"""Pieces of the command line that several subcommands share."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any

Arguments = argparse.Namespace


def bounded(kind: Callable[[str], Any], low: float, high: float) -> Callable[[str], Any]:
    """An argument type with limits."""

    def number(text: str) -> Any:
        if not low <= (value := kind(text)) <= high:
            raise argparse.ArgumentTypeError(f"{text} is not from {low:g} to {high:g}")
        return value

    return number


class Commands:
    """Adds subcommands with the options that several share."""

    def __init__(self, parser: argparse.ArgumentParser, title: str) -> None:
        self._parsers = parser.add_subparsers(title=title, required=True, metavar=title.upper())

    def add(
        self, name: str, action: Callable[[Arguments], Any] | None, text: str, overrides: str = ""
    ) -> argparse.ArgumentParser:
        """A subcommand; `overrides` says what its `name:=value` arguments set."""
        epilog = f"name:=value sets {overrides}." if overrides else None
        parser = self._parsers.add_parser(name, help=text, description=text, epilog=epilog)
        if action:
            parser.set_defaults(action=action, takes_overrides=bool(overrides))
            parser.add_argument("--json", action="store_true", help="print the result as JSON")
        return parser


def add_ray(parser: argparse.ArgumentParser) -> None:
    """The option of a command whose work can be spread."""
    parser.add_argument(
        "--ray", default="", metavar="ADDRESS", help="use this Ray cluster, not local cores"
    )


def add_out(parser: argparse.ArgumentParser, required: bool = True) -> None:
    """The options of a command that writes a folder."""
    parser.add_argument("--out", type=Path, required=required, metavar="DIR", help="where to write")
    parser.add_argument("--overwrite", action="store_true", help="replace earlier results there")
