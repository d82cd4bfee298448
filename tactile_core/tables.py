"""CSV files as people and spreadsheets save them."""

import csv
import math
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatch
from itertools import islice
from pathlib import Path

from tactile_core.errors import TactileError

MAX_TABLE_BYTES = 1 << 30
_HEADER_WITHIN_LINES = 50
_FLAGS = dict.fromkeys(("1", "1.0", "1,0", "true", "yes", "y"), True)
_FLAGS |= dict.fromkeys(("0", "0.0", "0,0", "false", "no", "n"), False)
# 4,800.5, 4.800,5 or 4 800,5: with a decimal mark too, the thousands mark is beyond doubt.
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([,.'\s])\d{3}(?:\1\d{3})*(?!\1)[.,]\d+")
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")
_PLAIN_NUMBERS = re.compile(r"-?\d{1,30}(\.\d+)?(;-?\d{1,30}(\.\d+)?)*", re.ASCII)


@dataclass(frozen=True)
class Row:
    """One line's cells by column. An empty or absent cell reads as None."""

    cells: dict[str, str]
    place: str  # file and line, for messages
    comma_is_decimal: bool
    header: Sequence[str]
    folder: Path  # the table's

    def text(self, *columns: str) -> str | None:
        """The first of these columns that is filled in."""
        return next((self.cells[name] for name in columns if self.cells.get(name)), None)

    def file(self, column: str) -> Path:
        """The file that a cell names, from the table's folder and with either kind of slash."""
        if (name := self.text(column)) is None:
            raise self.error(f"{column} is empty.")
        return self.folder / name.replace("\\", "/")

    def matches(self, column: str, patterns: Sequence[str]) -> bool:
        """Whether that file fits one of these shell patterns, or there are none."""
        name = (self.text(column) or "").replace("\\", "/")
        return not patterns or any(fnmatch(name, pattern) for pattern in patterns)

    def flag(self, column: str) -> bool | None:
        """1 or 0, true or false, yes or no."""
        text = self.text(column)
        if text is not None and text.lower() not in _FLAGS:
            raise self.error(f"{column} is '{text}', but must be 1 or 0.")
        return None if text is None else _FLAGS[text.lower()]

    def number(self, column: str) -> float | None:
        """A finite number with a decimal point or comma."""
        if (text := self.text(column)) is None:
            return None
        digits = text.replace("\N{MINUS SIGN}", "-")
        if marks := _GROUPED.fullmatch(digits):
            digits = digits.replace(marks[1], "")
        grouped = not self.comma_is_decimal and re.fullmatch(r"[+-]?[1-9]\d{0,2},\d{3}", digits)
        if (
            grouped
            or not _NUMBER.fullmatch(digits)
            or math.isinf(value := float(digits.replace(",", ".")))
        ):
            raise self.error(f"{column} is '{text}'. Write a plain number, such as 1234.5.")
        return value

    def numbers(self, columns: Sequence[str]) -> list[float]:
        """All of these, none of them empty."""
        cells = [self.cells.get(column, "") for column in columns]
        joined = ";".join(cells)
        if _PLAIN_NUMBERS.fullmatch(joined) and joined.count(";") < len(cells):  # nearly all rows
            return list(map(float, cells))
        values = [self.number(column) for column in columns]
        if None in values:
            name = columns[values.index(None)]
            raise self.error(
                f"{name} is empty."
                if name in self.cells
                else f"the row is too short: it has no {name}."
            )
        return [value or 0.0 for value in values]

    def count(self, column: str) -> int | None:
        """A whole number from 0. 1.000 is refused: it is one or a thousand."""
        if (text := self.text(column)) is None:
            return None
        if not (match := re.fullmatch(r"\+?(\d{1,12})([.,]00?)?", text)):
            raise self.error(f"{column} is '{text}'. Write a whole number without separators.")
        return int(match[1])

    def error(self, cause: str) -> TactileError:
        """An error that says where this row stands."""
        return TactileError(f"{self.place}: {cause}")


def is_table(path: Path) -> bool:
    """Whether its name says so."""
    return path.suffix.lower() in (".csv", ".tsv", ".txt")


def column_name(title: str) -> str:
    """`Time (s)` as `time_s`."""
    return re.sub(r"[\W_]+", "_", title.lower()).strip("_")


def read_table(
    path: Path, is_header: Callable[[Collection[str]], bool], needs: str
) -> Iterator[Row]:
    """The rows under the first line whose column names satisfy `is_header`.

    `needs` tells the user which columns those are.
    """
    folder = path.parent
    try:
        if path.stat().st_size > MAX_TABLE_BYTES:
            raise TactileError(f"{path} is over the 1 GiB limit for a table. Split it.")
        with path.open(encoding="utf-8-sig", newline="") as stream:
            skip, separator, names = _find_header(
                list(islice(stream, _HEADER_WITHIN_LINES)), is_header
            )
            if not names:
                raise TactileError(f"{path} has no header line with {needs}.")
            stream.seek(0)
            lines = csv.reader(
                islice(stream, skip, None), delimiter=separator, skipinitialspace=True
            )
            for raw in lines:
                cells = [cell.strip() for cell in raw]
                if (
                    not any(cells)
                    or cells[0].startswith("# ")  # a comment, which #DIV/0! is not
                    or (
                        column_name(cells[0]) == names[0]
                        and [column_name(c) for c in cells] == names
                    )
                ):
                    continue
                place = f"{path}, line {skip + lines.line_num}"
                if any(cells[len(names) :]):
                    raise TactileError(
                        f"{place} has more cells than the header. Quote or remove them."
                    )
                named = dict(zip(names, cells, strict=False))
                yield Row(named, place, separator != ",", names, folder)
    except UnicodeDecodeError:
        raise TactileError(f"{path} is not UTF-8 text. Save it as CSV UTF-8.") from None
    except (OSError, csv.Error) as error:
        raise TactileError(f"Cannot read {path}: {error}") from None


def has_header(path: Path, is_header: Callable[[Collection[str]], bool]) -> bool:
    """Whether `read_table` would find such a line."""
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as stream:
        return bool(
            _find_header(
                [stream.readline(1 << 16) for _ in range(_HEADER_WITHIN_LINES)], is_header
            )[2]
        )


def _find_header(
    lines: list[str], is_header: Callable[[Collection[str]], bool]
) -> tuple[int, str, list[str]]:
    for number, line in enumerate(lines, 1):
        for separator in sorted(",;\t|", key=line.count, reverse=True):
            titles = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            names = [column_name(title) for title in titles]
            if is_header(names):
                for name in {name for name in names if name and names.count(name) > 1}:
                    raise TactileError(f"The column '{name}' appears twice. Remove or rename one.")
                return number, separator, names
    return 0, "", []


def as_text_cell(text: str) -> str:
    """Text that a spreadsheet will not run as a formula."""
    return f"'{text}" if text.startswith(("=", "+", "-", "@", "\t", "\r")) else text
