"""Seeded trials of slip detection and of gripping, in simulation."""

from collections.abc import Mapping, Sequence
from functools import partial
from statistics import median
from typing import Any

import numpy as np

from manipulation_policies.grip.policy import GripPolicy, GripState
from tactile_core.profiles import SensorProfile
from tactile_perception.touch.processor import TactileProcessor
from tactile_sim.gel.gripper import GripWorld
from tactile_tools.scoring.traces import Trace, simulated_trace
from tactile_tools.workers import mapped

_STEP_S = 1 / 60
_FINGERS = ("left", "right")
_LATE_S = 0.1  # an alarm this soon after a short slide has ended still belongs to it


def _first_slip(trace: Trace) -> tuple[bool, float | None]:
    """Whether an alarm came before any slip; and the first slip's delay, infinite if missed."""
    slipping = trace.slip > 0
    if not slipping.any():
        return bool(trace.alarm.any()), None
    start = int(slipping.argmax())
    end_s = trace.time_s[start + int(np.append(slipping[start:], False).argmin()) - 1] + _LATE_S
    alarms_s = trace.time_s[start:][trace.alarm[start:] & (trace.time_s[start:] <= end_s)]
    return bool(trace.alarm[:start].any()), float(alarms_s[0] - trace.time_s[start]) if len(
        alarms_s
    ) else np.inf


def score_slip(seeds: Sequence[int], settings: Mapping[str, Any]) -> dict[str, Any]:
    """Success is no alarm before the first slip, and one during it."""
    outcomes = [_first_slip(t) for t in mapped(partial(simulated_trace, settings), seeds, "clips")]
    right = sum(not early and delay_s != np.inf for early, delay_s in outcomes)
    result: dict[str, Any] = {"success_rate": right / len(seeds), "episodes": len(seeds)}
    for name, parity in (("with_dots", 1), ("without_dots", 0)):
        chosen = [
            outcome for seed, outcome in zip(seeds, outcomes, strict=True) if seed % 2 == parity
        ]
        delays_s = [delay_s for _, delay_s in chosen if delay_s is not None]
        middle_s = median(delays_s or [np.inf])
        result[name] = {
            "episodes": len(chosen),
            "false_alarms": sum(early for early, _ in chosen),
            "slips": len(delays_s),
            "missed": delays_s.count(np.inf),
            "within_50_ms": sum(delay_s <= 0.0501 for delay_s in delays_s),
            "median_delay_s": None if middle_s == np.inf else round(middle_s, 3),
        }
    return result


def grip_episode(settings: Mapping[str, Any], react: bool, seed: int) -> tuple[bool, float]:
    """Whether the object stayed in the fingers, and how far it slid."""
    options = dict(settings)
    profile = SensorProfile.load(options.pop("profile", "gelsight_mini"))
    world, policy = GripWorld(profile, seed), GripPolicy(_FINGERS)
    processors = {finger: TactileProcessor(profile, **options) for finger in _FINGERS}
    while not (world.over or world.fallen) and world.time_s < 15:
        world.step(_STEP_S)
        now_s = world.time_s
        policy.sense_opening(world.opening_m, now_s)
        for finger, rgb in world.frames().items():
            result = processors[finger].process(rgb, now_s)
            policy.sense_touch(finger, result.touch.touching, now_s)
            policy.sense_slip(finger, result.slip.slipping and react, now_s)
        if policy.state is GripState.IDLE and now_s > 0.3:
            policy.start(now_s)
        if command := policy.step(now_s):
            world.command(command.opening_m, policy.settings.max_effort_n)
    return world.over and not world.fallen, world.slid_m


def score_grip(seeds: Sequence[int], settings: Mapping[str, Any], react: bool) -> dict[str, Any]:
    """Success is an object still held once it is full. The baseline does not react to slip."""
    outcomes = list(mapped(partial(grip_episode, settings, react), seeds, "episodes"))
    return {
        "success_rate": sum(held for held, _ in outcomes) / len(seeds),
        "episodes": len(seeds),
        "median_slid_m": round(median(slid_m for _, slid_m in outcomes), 5),
    }
