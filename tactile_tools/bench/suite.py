"""The benchmarks by name."""

from collections.abc import Sequence
from importlib import import_module
from typing import Any

from tactile_core.errors import unknown_name

BENCHMARKS = {
    "touch": "touch.processor",
    "simulator": "touch.simulator",
    "node": "touch.node",
    "four-sensors": "touch.four_sensors",
    "eval": "interfaces.evaluation",
    "cloud": "robot.cloud",
    "cloud-node": "robot.cloud_node",
    "force-torque": "robot.force_torque",
    "workcell": "robot.workcell",
    "segmenter": "depth.segmenter",
    "grasp": "depth.grasp",
    "cloth": "depth.cloth",
    "tool-flow": "policies.tool_flow",
    "peg": "policies.peg",
    "feet": "policies.feet",
    "interfaces": "interfaces.interfaces",
    "control": "control.control",
    "nodes": "interfaces.nodes",
    "commands": "interfaces.commands",
}
_ONLY_BY_NAME = {
    "force-torque-soak": "robot.force_torque_soak",
    "soak": "soak.soak",
    "training": "training.training",
}


def run_benchmarks(names: Sequence[str]) -> dict[str, Any]:
    """Run the named benchmarks, or all. Nothing else should be running."""
    known = BENCHMARKS | _ONLY_BY_NAME
    for name in set(names) - set(known):
        raise unknown_name("benchmark", name, known)
    results = {}
    for name in names or BENCHMARKS:
        module, function = known[name].split(".")
        results[name] = getattr(import_module(f"tactile_tools.bench.{module}"), function)()
    return results
