"""From sensor readings to touch, contacts and slip. Each name is imported on first use."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tactile_perception.touch.processor import TactileProcessor
    from tactile_perception.touch.results import TactileResult

_MODULES = {"TactileProcessor": "touch.processor", "TactileResult": "touch.results"}
__all__ = ["TactileProcessor", "TactileResult"]


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
