"""Seeded guarded moves in the workcell, through the objects that the nodes use."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from manipulation_policies.gate.gate import Command, CommandGate
from manipulation_policies.guarded_move.policy import MOVING, TOUCHED, GuardedMove
from tactile_perception.wrench.conditioner import WrenchConditioner
from tactile_sim.workcell.world import Workcell
from tactile_tools.workers import mapped

_STEP_S = 0.01


def _episode(feels: bool, seed: int) -> tuple[bool, float]:
    world, wrist, policy, gate = Workcell(seed), WrenchConditioner(), GuardedMove(), CommandGate()
    peak_n, resting_s = 0.0, 0.0
    while resting_s < 0.5:
        world.step(_STEP_S)
        now_s, peak_n = world.data.time, max(peak_n, world.contact_force_n())
        felt = wrist.process(world.wrench(), now_s)
        if wrist.zeroed:
            gate.sense_wrench(felt.wrench, now_s, now_s)
            policy.sense_contact(felt.contact and feels, now_s)
            if policy.state == "idle":
                gate.enable(True)
                policy.start(now_s)
            moving = policy.state == MOVING and gate.enabled
            if (twist := policy.step(now_s)) is not None:
                gate.command(Command("guarded_move", now_s, twist), now_s)
            resting_s += 0 if moving else _STEP_S
        elif now_s > 0.4:
            wrist.zero()
        world.controller.command_twist(gate.step(now_s).twist)
    return policy.state == TOUCHED and peak_n > 0 and not gate.latched, peak_n


def score_guarded_move(seeds: Sequence[int], feels: bool) -> dict[str, Any]:
    """Success is a true touch without a force stop. A policy that does not feel is the baseline."""
    outcomes = list(mapped(partial(_episode, feels), seeds, "episodes"))
    return {
        "success_rate": sum(touched for touched, _ in outcomes) / len(seeds),
        "episodes": len(seeds),
        "peak_force_n": round(max(peak_n for _, peak_n in outcomes), 1),
    }
