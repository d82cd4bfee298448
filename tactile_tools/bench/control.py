"""The gate and the policies that are rules: through Python, as nodes at work, and in `score`."""

import time
from dataclasses import dataclass
from statistics import median
from typing import Any
from unittest.mock import patch

import numpy as np
from geometry_msgs.msg import TwistStamped, WrenchStamped
from std_srvs.srv import SetBool
from tactile_manipulation.msg import EndEffectorCommand

from manipulation_policies.bed.policy import BedMaker
from manipulation_policies.gate.gate import CommandGate
from manipulation_policies.grip.policy import GripPolicy
from manipulation_policies.guarded_move.policy import GuardedMove
from manipulation_policies.pick.policy import Picker
from tactile_core.errors import TactileError
from tactile_core.messages import header, twist_message, wrench_message
from tactile_core.stamps import seconds
from tactile_tools.bench.inputs import SEED
from tactile_tools.bench.processes import lone_rig, running, timed_command
from tactile_tools.rig import NodeSpec, isolated, load_rig
from tactile_tools.scoring.tasks import score

_STARTS, _SILENCE_S = 20, 3.0


@dataclass(frozen=True)
class Policy:
    """Where a policy runs, and the shortest `tactile score` that it has."""

    kind: Any
    rig: str
    task: str
    episodes: int = 1


POLICIES = {
    "grip": Policy(GripPolicy, "simulation", "grip"),
    "guarded_move": Policy(GuardedMove, "workcell", "guarded-move"),
    "pick": Policy(Picker, "pick", "pick", 10),
    "bed_maker": Policy(BedMaker, "bed", "bed"),
}


def step_ms(kind: Any, task: str) -> float:
    """The mean of the class's `step`, over one simulated trial."""
    step, taken_s = kind.step, list[float]()

    def timed(*arguments: Any) -> Any:
        began_s, answer = time.perf_counter(), step(*arguments)
        taken_s.append(time.perf_counter() - began_s)
        return answer

    with patch.object(kind, "step", timed):
        score(task, episodes=1, seed=SEED)
    return round(1e3 * float(np.mean(taken_s)), 4)


def working_figures(name: str, commands: int = 200) -> dict[str, float]:
    """A policy's node in its simulated rig, over its first commands."""
    # On the system's clock, so that a stamp is a real time.
    rig, issued_s = isolated(load_rig(POLICIES[name].rig, {"use_sim_time": False})), list[float]()
    with running(rig) as (stage, children):
        stage.caller.subscribe(
            EndEffectorCommand,
            "end_effector_command",
            lambda command: issued_s.append(seconds(command.header.stamp)),
            required=False,
        )
        if "wrench" in children:
            stage.call("wrench/zero")
        stage.call("command_gate/enable", SetBool, data=True)
        # A policy stops for good when a busy machine lets its inputs go stale.
        for _ in range(_STARTS):
            stage.call(f"{name}/start")
            for child in children.values():
                child.core_percent()
            issued_s[:] = [time.time()]
            stage.wait(lambda: len(issued_s) > commands or time.time() - issued_s[-1] > _SILENCE_S)
            if len(issued_s) > commands:
                break
        else:
            raise TactileError(f"{name} kept stopping. The nodes' messages above say why.")
        periods_ms = 1e3 * np.diff(issued_s[1:])
        return {
            "period_ms": round(float(np.median(periods_ms)), 1),
            "longest_period_ms": round(float(periods_ms.max()), 1),
            "core_percent": children[name].core_percent(),
            "gate_core_percent": children["command_gate"].core_percent(),
            "memory_mb": children[name].memory_mb(),
        }


def force_stop_figures(stops: int = 50) -> dict[str, float]:
    """From sending the gate too great a force to hearing its zero twist."""
    rig, delays_s = lone_rig(NodeSpec("command_gate", "command_gate")), list[float]()
    with running(rig) as (stage, _):
        probe, heard = stage.caller, list[tuple[float, bool]]()
        probe.subscribe(
            TwistStamped,
            "twist_cmd",
            lambda out: heard.append((time.monotonic(), bool(out.twist.linear.x))),
            required=False,
        )
        commands = probe.publisher(EndEffectorCommand, "end_effector_command")
        wrenches = probe.publisher(WrenchStamped, "wrench")

        def feed(force_n: float = 0.0) -> None:
            ahead = twist_message(np.eye(6)[0] * 0.05, stamp := header(probe.now_s(), "base_link"))
            wrenches.publish(wrench_message(np.eye(6)[0] * force_n, stamp))
            commands.publish(EndEffectorCommand(header=stamp, twist=ahead.twist, source="bench"))

        probe.every(0.01, feed)
        for _ in range(stops):
            stage.call("command_gate/enable", SetBool, data=True)
            stage.wait(lambda: bool(heard) and heard[-1][1])
            heard.clear()
            sent_s = time.monotonic()
            feed(1000.0)
            stage.wait(lambda: not all(moving for _, moving in heard))
            delays_s.append(next(at_s for at_s, moving in heard if not moving) - sent_s)
    return {"ms": round(1e3 * median(delays_s), 2), "longest_ms": round(1e3 * max(delays_s), 2)}


def control() -> dict[str, Any]:
    """All of that, with `score` at its shortest and ten times as long."""
    gate = {"python_ms": step_ms(CommandGate, "guarded-move"), "force_stop": force_stop_figures()}
    figures: dict[str, Any] = {"command_gate": gate}
    for name, policy in POLICIES.items():
        figures[name] = {
            "python_ms": step_ms(policy.kind, policy.task),
            "node": working_figures(name),
            **{
                f"score_{count}": timed_command("score", policy.task, "--episodes", str(count))
                for count in (policy.episodes, 10 * policy.episodes)
            },
        }
    return figures
