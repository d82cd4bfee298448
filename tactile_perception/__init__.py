"""From sensor readings to what they mean. Each name is imported on first use."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tactile_core.depth import Intrinsics
    from tactile_perception.cloud.builder import CloudBuilder
    from tactile_perception.touch.processor import TactileProcessor
    from tactile_perception.touch.results import TactileResult
    from tactile_perception.wrench.conditioner import WrenchConditioner

_MODULES = {
    "CloudBuilder": "cloud.builder",
    "Intrinsics": "cloud.builder",
    "TactileProcessor": "touch.processor",
    "TactileResult": "touch.results",
    "WrenchConditioner": "wrench.conditioner",
}
__all__ = ["CloudBuilder", "Intrinsics", "TactileProcessor", "TactileResult", "WrenchConditioner"]


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
