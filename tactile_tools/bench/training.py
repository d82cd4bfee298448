"""`tactile train` on simulation: a short job, and one with ten times its data and steps."""

from tempfile import TemporaryDirectory
from typing import Any

from tactile_tools.bench.processes import timed_command

# The short job's --simulated and --steps, and its other arguments.
_JOBS = {
    "touch": (400, 50, ()),
    "slip": (10, 100, ()),
    "segmenter": (10, 20, ()),
    "grasp": (10, 20, ()),
    "cloth": (3, 20, ()),
    "tool-flow": (2, 100, ("task:=pour-6d",)),
    "multimodal": (1000, 20, ()),
    "peg": (1000, 200, ()),
}


def training() -> dict[str, Any]:
    """Each from start-up to its scores. The memory is that of the process which trains."""
    figures: dict[str, Any] = {model: {} for model in _JOBS}
    for model, (simulated, steps, rest) in _JOBS.items():
        for size, times in (("short", 1), ("ten_times", 10)):
            sizes = {"simulated": times * simulated, "steps": times * steps}
            words = (f"--{name}={count}" for name, count in sizes.items())
            with TemporaryDirectory() as out:
                run = timed_command("train", model, *words, *rest, "--out", out)
            figures[model][size] = sizes | run
    return figures
