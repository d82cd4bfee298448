"""The learned policies and the feet, beside the papers' models."""

import time
from typing import Any

import numpy as np
import torch

from manipulation_policies.insertion.policy import InsertionPolicy
from manipulation_policies.tool_flow.policy import ToolFlowPolicy
from tactile_core.insertion import square_view
from tactile_core.pads import PadProfile
from tactile_perception.pads.contact import PadAnalyser
from tactile_perception.pads.tilt import FootTiltEstimator
from tactile_sim.feet import SwayingBiped
from tactile_sim.peg.env import PegEnv
from tactile_sim.tool_use.env import ToolUseEnv
from tactile_tools.bench.originals import PaperPointNet, ReleasedEncoders
from tactile_tools.bench.timing import compared, mean_ms, one_core
from tactile_tools.scoring.tool_use import tool_of


def tool_flow() -> dict[str, Any]:
    """From a cloud of 2,000 labelled points to a twist."""
    seen, policy, network = (
        ToolUseEnv("pour-6d").reset(seed=900)[0],
        ToolFlowPolicy("pour-6d"),
        PaperPointNet().eval(),
    )
    used, tool = np.flatnonzero(seen["labels"]), tool_of(seen)
    clouds = {
        count: (seen["points_m"][np.resize(used, count)], seen["labels"][np.resize(used, count)])
        for count in (2000, 20_000)
    }
    with one_core(), torch.inference_mode():
        ours = {
            name: mean_ms(
                lambda cloud, _: policy.act(cloud[0], cloud[1], tool), [clouds[count]] * 200
            )
            for name, count in (("ms", 2000), ("ten_times_the_points_ms", 20_000))
        }
        theirs_ms = mean_ms(
            lambda points, _: network(points, torch.ones(1, 2000, 2)),
            [torch.from_numpy(clouds[2000][0][None])],
        )
    return compared(ours, "paper", theirs_ms)


def peg() -> dict[str, Any]:
    """From a camera frame, wrenches and motion to a displacement."""
    env, policy, encoders = PegEnv(), InsertionPolicy(), ReleasedEncoders().eval()
    seen, rgb = env.reset(seed=900)[0], env.world.capture()[0]
    frames = {"ms": rgb, "ten_times_the_pixels_ms": rgb.repeat(3, 0).repeat(4, 1)}
    with one_core(), torch.inference_mode():
        ours = {
            name: mean_ms(
                lambda rgb, _: policy.act(seen | {"rgb": square_view(rgb)}), [frame] * 200
            )
            for name, frame in frames.items()
        }
        theirs_ms = mean_ms(lambda image, _: encoders(image), [torch.rand(1, 3, 128, 128)] * 50)
    return compared(ours, "released_encoders", theirs_ms)


def feet() -> dict[str, Any]:
    """One reading of both feet, against only `predict` of the paper's forest."""
    profile = PadProfile.load("presstip")
    recordings = [SwayingBiped(profile, seed).recording(4000) for seed in range(900, 920)]
    pads, forest = (
        recordings[0][0],
        FootTiltEstimator.fit([(p[:100], a[:100]) for p, a in recordings], "forest"),
    )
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
