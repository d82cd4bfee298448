"""The learned policies and the feet, beside the papers' models."""

import time
from pathlib import Path
from typing import Any

import torch

from tactile_core.pads import PadProfile
from tactile_perception.pads.contact import PadAnalyser
from tactile_perception.pads.tilt import FootTiltEstimator
from tactile_sim.feet import SwayingBiped
from tactile_sim.peg.camera import SIDE_PX
from tactile_tools.bench.features import Insertion, ToolFlow
from tactile_tools.bench.originals import PaperPointNet, ReleasedEncoders
from tactile_tools.bench.timing import compared, mean_ms, one_core


def tool_flow() -> dict[str, Any]:
    """From a cloud of 2,000 labelled points to a twist."""
    feature, network = ToolFlow(1.0, Path()), PaperPointNet().eval()
    with one_core(), torch.inference_mode():
        ours = {"ms": mean_ms(lambda index, _: feature.call(index), range(200))}
        theirs_ms = mean_ms(
            lambda points, _: network(points, torch.ones(1, 2000, 2)),
            [torch.from_numpy(feature.seen[0][None])],
        )
    return compared(ours, "paper", theirs_ms)


def peg() -> dict[str, Any]:
    """From the wrist camera's frame, wrenches and motion to a displacement."""
    feature, encoders = Insertion(SIDE_PX / 640, Path()), ReleasedEncoders().eval()
    with one_core(), torch.inference_mode():
        ours = {"ms": mean_ms(lambda index, _: feature.call(index), range(200))}
        theirs_ms = mean_ms(lambda image, _: encoders(image), [torch.rand(1, 3, 128, 128)] * 50)
    return compared(ours, "released_encoders", theirs_ms)


def feet() -> dict[str, Any]:
    """One reading of both feet, against only `predict` of the paper's forest."""
    profile = PadProfile.load("presstip")
    recordings = [SwayingBiped(profile, seed).recording(4000) for seed in range(900, 920)]
    pads = recordings[0][0]
    forest = FootTiltEstimator.fit([(p[:100], a[:100]) for p, a in recordings], "forest")
    with one_core():
        fits_s = []
        for count in (2, 20):
            began_s, model = time.perf_counter(), FootTiltEstimator.fit(recordings[:count])
            fits_s.append(round(time.perf_counter() - began_s, 2))
        analyser = PadAnalyser(profile)
        ours = {
            "ms": mean_ms(lambda row, _: model.step(row), pads),
            "contact_ms": mean_ms(lambda row, _: analyser.process(row[:16]), pads),
        }
        theirs_ms = mean_ms(
            lambda row, _: forest.regress(row[None]), forest.inputs.rows(pads[:100])
        )
    return compared(
        ours | {"fit_8000_rows_s": fits_s[0], "fit_80000_rows_s": fits_s[1]}, "forest", theirs_ms
    )
