"""`tactile demo`: a simulated rig as real ROS nodes, recorded and reported."""

from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from typing import Any

from tactile_core.errors import unknown_name
from tactile_tools.outputs import claim_folder

# Each scene's module, whose function is named after the scene.
SCENES = {
    "pick": "pick",
    "grip": "feeling",
    "touch": "feeling",
    "guarded-move": "feeling",
    "pour": "skills",
    "scoop": "skills",
    "peg": "skills",
    "bed": "skills",
    "feet": "feet",
}
_OUTPUTS = ("bag", "bag_policy_off", "report.html", "animation.gif", "results")


def run_demo(
    scene: str, out: Path, overrides: Mapping[str, Any], overwrite: bool = False
) -> dict[str, Any]:
    """Play a scene, leave its bag and report in `out`, and return what happened."""
    if scene not in SCENES:
        raise unknown_name("scene", scene, SCENES)
    claim_folder(out, _OUTPUTS, overwrite)
    return getattr(import_module(f"{__name__}.{SCENES[scene]}"), f"{scene.replace('-', '_')}_demo")(
        out, overrides
    )
