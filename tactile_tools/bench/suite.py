"""The benchmarks by name."""

from collections.abc import Callable, Sequence
from typing import Any

from tactile_core.errors import unknown_name
from tactile_tools.bench import touch

BENCHMARKS: dict[str, Callable[[], dict[str, Any]]] = {
    "touch": touch.processor,
    "simulator": touch.simulator,
    "node": touch.node,
    "four-sensors": touch.four_sensors,
    "eval": touch.evaluation,
}


def run_benchmarks(names: Sequence[str]) -> dict[str, Any]:
    """Run the named benchmarks, or all. Nothing else should be running."""
    for name in set(names) - set(BENCHMARKS):
        raise unknown_name("benchmark", name, BENCHMARKS)
    return {name: BENCHMARKS[name]() for name in names or BENCHMARKS}
