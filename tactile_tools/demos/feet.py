"""The demo of pressure pads."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tactile_sim.feet import LIFTED_READINGS
from tactile_tools.demos.stage import staged
from tactile_tools.evaluation.evaluate import evaluate

_READINGS = 500


def feet_demo(out: Path, overrides: Mapping[str, Any]) -> dict[str, Any]:
    """A biped is zeroed in the air, put down, and sways. The report is that of its bag."""
    with staged("simulated_feet", out / "bag", {"speed": 12, **overrides}) as stage:
        feet, stream = stage.nodes["simulated_feet"], stage.nodes["pads"].stream
        stage.call("pads/zero")
        stage.wait(lambda: feet.count > LIFTED_READINGS + _READINGS)
        zeroed = all(analyser.zeroed for analyser in stream.analysers.values())
        model = stage.nodes["pads"].params.tilt_model
    summary = evaluate(
        out / "bag", out / "results", {"tilt_model": model, "zero_at_start": True}, overwrite=True
    )
    (out / "results" / "report.html").replace(out / "report.html")
    return {"zeroed": zeroed, **summary["feet"]}
