"""From sensor readings to what they mean. Each name is imported on first use."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tactile_core.depth import Intrinsics as Intrinsics
    from tactile_perception.cloth.finder import ClothCornerFinder as ClothCornerFinder
    from tactile_perception.cloud.builder import CloudBuilder as CloudBuilder
    from tactile_perception.grasping.planner import GraspPlanner as GraspPlanner
    from tactile_perception.pads.contact import PadAnalyser as PadAnalyser
    from tactile_perception.pads.tilt import FootTiltEstimator as FootTiltEstimator
    from tactile_perception.segmentation.classifier import ObjectClassifier as ObjectClassifier
    from tactile_perception.segmentation.segmenter import ObjectSegmenter as ObjectSegmenter
    from tactile_perception.touch.processor import TactileProcessor as TactileProcessor
    from tactile_perception.touch.results import TactileResult as TactileResult
    from tactile_perception.wrench.conditioner import WrenchConditioner as WrenchConditioner

_MODULES = {
    "ClothCornerFinder": "cloth.finder",
    "CloudBuilder": "cloud.builder",
    "FootTiltEstimator": "pads.tilt",
    "PadAnalyser": "pads.contact",
    "GraspPlanner": "grasping.planner",
    "Intrinsics": "cloud.builder",
    "ObjectClassifier": "segmentation.classifier",
    "ObjectSegmenter": "segmentation.segmenter",
    "TactileProcessor": "touch.processor",
    "TactileResult": "touch.results",
    "WrenchConditioner": "wrench.conditioner",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
