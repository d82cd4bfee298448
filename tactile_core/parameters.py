"""Parameters declared once: validation, ROS descriptors and the docs' tables all read these."""

import math
from collections.abc import Mapping
from dataclasses import MISSING, dataclass, field, fields
from pathlib import Path
from typing import Any, Self

import yaml

from tactile_core.errors import TactileError, unknown_name

_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


@dataclass(frozen=True)
class Declaration:
    """One parameter. Its type is its default's; a tuple holds floats unless `item` says strings."""

    default: Any
    description: str
    unit: str = ""
    limits: tuple[float, float] | None = None
    choices: tuple[str, ...] = ()
    item: type = float
    length: int | None = None

    def allowed(self) -> str:
        """The accepted values, in words."""
        if self.choices:
            return " or ".join(self.choices)
        kind = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}
        if isinstance(self.default, tuple):
            count = f"{self.length} " if self.length else ""
            words = f"a list of {count}{'numbers' if self.item is float else 'texts'}"
        else:
            words = kind[type(self.default)]
        span = f" from {self.limits[0]:g} to {self.limits[1]:g}" if self.limits else ""
        return words + span + (f", in {self.unit}" if self.unit else "")

    def parse(self, name: str, value: Any) -> Any:
        """The value in the declared type. It may be text, as on a command line."""
        try:
            if not isinstance(self.default, tuple):
                return self._scalar(type(self.default), value)
            if isinstance(value, str):
                value = [part.strip(" '\"") for part in value.strip("[] ").split(",") if part]
            if self.length not in (None, len(value)):
                raise ValueError
            return tuple(self._scalar(self.item, entry) for entry in value)
        except (KeyError, OverflowError, TypeError, ValueError):
            raise TactileError(
                f"Parameter '{name}' is {value!r}, but must be {self.allowed()}. {self.description}"
            ) from None

    def _scalar(self, kind: type, value: Any) -> Any:
        if kind is bool:
            return _BOOLEANS[str(value).strip().lower()]
        if kind is str:
            if not isinstance(value, str | int | Path):
                raise TypeError
            return {c: c for c in self.choices}[str(value).lower()] if self.choices else str(value)
        number = float(value)
        low, high = self.limits or (-math.inf, math.inf)
        usable = math.isfinite(number) and low <= number <= high and kind(number) == number
        if isinstance(value, bool) or not usable:
            raise ValueError
        return kind(number)


def parameter[T](default: T, description: str, **details: Any) -> T:
    """Declare a field of a `Parameters` class. Say in `description` what the value does."""
    return field(default=default, metadata={"": Declaration(default, description, **details)})


@dataclass(frozen=True)
class Parameters:
    """Base of every set of parameters; an instance is always valid."""

    def __post_init__(self) -> None:
        for name, declaration in self.declarations().items():
            object.__setattr__(self, name, declaration.parse(name, getattr(self, name)))

    @classmethod
    def declarations(cls) -> dict[str, Declaration]:
        """Each parameter by name."""
        return {f.name: f.metadata[""] for f in fields(cls) if f.default is not MISSING}

    def values_of(self, base: "type[Parameters]") -> dict[str, Any]:
        """The values that a base class declares."""
        return {name: getattr(self, name) for name in base.declarations()}

    @classmethod
    def from_mapping(cls, values: Mapping[str, Any]) -> Self:
        """Build from what a user typed, refusing names that are not declared."""
        for name in values.keys() - cls.declarations().keys():
            raise unknown_name("parameter", str(name), cls.declarations())
        return cls(**values)

    @classmethod
    def among(cls, values: Mapping[str, Any]) -> Self:
        """Build from those of the values that it declares."""
        return cls(**{name: values[name] for name in values.keys() & cls.declarations().keys()})

    @classmethod
    def others(cls, values: Mapping[str, Any]) -> dict[str, Any]:
        """The values that it does not declare."""
        return {name: value for name, value in values.items() if name not in cls.declarations()}


def check_box(name: str, box: tuple[float, ...]) -> None:
    """Refuse what is neither empty nor three least values and three greater ones."""
    if box and not (len(box) == 6 and all(box[axis] < box[axis + 3] for axis in range(3))):
        raise TactileError(
            f"'{name}' must be least x, y, z, then greatest x, y, z; not {list(box)}."
        )


class _TextLoader(yaml.BaseLoader):
    """Leaves every scalar as text, so that serial 0123 stays 0123; refuses repeated keys."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        names = [str(key.value) for key, _ in node.value]
        for name in {name for name in names if names.count(name) > 1}:
            raise yaml.MarkedYAMLError(None, None, f"'{name}' is given twice", node.start_mark)
        return super().construct_mapping(node, deep)


def read_yaml(path: Path) -> dict[str, Any]:
    """A user's YAML mapping, with scalars left for the declarations to parse."""
    try:
        with path.open("rb") as stream:
            content = yaml.load(stream, _TextLoader)
    except (OSError, yaml.YAMLError) as error:
        raise TactileError(f"Cannot read {path} as YAML: {error}") from None
    if not isinstance(content, dict):
        raise TactileError(f"{path} must hold `name: value` lines.")
    return content
