"""Nodes and commands in processes of their own, and what each one costs."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from tactile_core.errors import TactileError
from tactile_core.node import TactileNode
from tactile_core.parameters import Parameters
from tactile_core.runtime import Graph, stop_requests
from tactile_tools.demos.stage import Stage
from tactile_tools.rig import NodeSpec, Rig, RigOptions, isolated
from tactile_tools.running import node_arguments, start_rig


class Child:
    """A running `python -m ...`, as Linux accounts for it."""

    def __init__(self, process: subprocess.Popen[bytes]) -> None:
        self.process, self.began_s = process, time.monotonic()
        self._folder = Path(f"/proc/{process.pid}")
        self._since = (self.began_s, 0.0)

    def memory_mb(self, peak: bool = True) -> float:
        """Resident, at the most or now."""
        status = (self._folder / "status").read_text()
        return round(int(status.partition("VmHWM:" if peak else "VmRSS:")[2].split()[0]) / 1024, 1)

    def count(self, what: str) -> int:
        """Of its open files (`fd`) or threads (`task`)."""
        return sum(1 for _ in (self._folder / what).iterdir())

    def core_percent(self) -> float:
        """Its share of one core since the last call."""
        fields = (self._folder / "stat").read_text().rpartition(")")[2].split()
        now = time.monotonic(), (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
        then, self._since = self._since, now
        return round(100 * (now[1] - then[1]) / (now[0] - then[0]), 1)


@contextmanager
def child(*words: str) -> Iterator[Child]:
    """`python -m <words>`, ended when the block is."""
    process = subprocess.Popen([sys.executable, "-m", *words], stdout=subprocess.DEVNULL)
    try:
        yield Child(process)
    finally:
        process.terminate()
        process.wait()


def timed_command(*words: str) -> dict[str, float]:
    """Run `tactile <words>` to its end."""
    memory_mb = 0.0
    with child("tactile_tools", *words) as run:
        while run.process.poll() is None:
            with suppress(IndexError):  # it has just ended
                memory_mb = run.memory_mb()
            time.sleep(0.005)
    if run.process.returncode:
        raise TactileError(f"`tactile {words[0]}` failed. Its message above says why.")
    return {"s": round(time.monotonic() - run.began_s, 2), "memory_mb": memory_mb}


def lone_rig(*nodes: NodeSpec) -> Rig:
    """These nodes, apart from any robot on the domain."""
    return isolated(Rig(list(nodes), RigOptions()))


@contextmanager
def node_child(rig: Rig, node: NodeSpec) -> Iterator[Child]:
    """One node of a rig, as `ros2 launch` starts it."""
    with child("tactile_tools", "node", node.kind, *node_arguments(rig, node)) as started:
        yield started


class Probe(TactileNode[Parameters]):
    """Feeds the nodes under test, and listens to them."""

    parameters_type = Parameters


def add_probe(graph: Graph, rig: Rig) -> Probe:
    """One that shares the names of an isolated rig."""
    spec = NodeSpec(f"{__name__}:Probe", "probe", remaps=rig.nodes[0].remaps)
    return start_rig(graph, Rig([spec], rig.options))["probe"]


@contextmanager
def running(rig: Rig) -> Iterator[tuple[Stage, dict[str, Child]]]:
    """An isolated rig with a process for each node, as under `ros2 launch`."""
    with stop_requests() as stop, Graph(sends_much=False) as graph, ExitStack() as stack:
        children = {node.path: stack.enter_context(node_child(rig, node)) for node in rig.nodes}
        yield Stage(graph, {}, add_probe(graph, rig), stop), children
