"""A simulated rig as real ROS nodes, recorded, for a script to direct."""

import os
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from threading import Event
from typing import Any

from std_srvs.srv import SetBool, Trigger

from tactile_core.errors import TactileError
from tactile_core.runtime import Graph, stop_requests
from tactile_tools.rig import load_rig
from tactile_tools.running import start_rig

_GLOBAL_TOPICS = ("clock", "tf", "tf_static", "diagnostics")
_PATIENCE_S = 120.0


@dataclass
class Stage:
    """A running rig that a demo's script directs."""

    graph: Graph
    nodes: dict[str, Any]
    stop: Event

    def wait(self, until: Callable[[], bool]) -> None:
        """Spin until the condition holds."""
        deadline_s = time.monotonic() + _PATIENCE_S
        self.graph.spin(lambda: until() or self.stop.is_set() or time.monotonic() > deadline_s)
        if self.stop.is_set():
            raise KeyboardInterrupt
        if time.monotonic() > deadline_s:
            raise TactileError("The demo stalled. The nodes' messages above say why.")

    def wait_s(self, duration_s: float) -> None:
        """Let that much of the rig's own time pass."""
        end_s = self.nodes["recorder"].now_s() + duration_s
        self.wait(lambda: self.nodes["recorder"].now_s() > end_s)

    def zero_and_enable(self) -> None:
        """What an operator does before any policy may move the arm."""
        self.wait_s(0.5)
        if "wrench" in self.nodes:
            self.call("wrench/zero")
            self.wait_s(0.25)
        self.call("command_gate/enable", SetBool, data=True)

    def call(self, service: str, kind: Any = Trigger, **request: Any) -> None:
        """Call a service over DDS, as a user would, until it accepts."""
        caller = self.nodes["recorder"]
        client = caller.create_client(kind, f"{caller.get_namespace()}/{service}")
        self.wait(client.service_is_ready)
        for _ in range(100):
            reply = client.call_async(kind.Request(**request))
            self.wait(reply.done)
            if reply.result().success:
                return
            self.graph.spin_for(0.05)
        raise TactileError(f"{service} refused: {reply.result().message}")


@contextmanager
def staged(rig_name: str, bag: Path, overrides: Mapping[str, Any]) -> Iterator[Stage]:
    """Run a rig apart from any robot on the domain: even its /clock and /tf are its own."""
    os.environ.setdefault("ROS_AUTOMATIC_DISCOVERY_RANGE", "LOCALHOST")
    private = {"namespace": f"tactile_demo_{os.getpid()}", "record": str(bag.resolve())}
    rig = load_rig(rig_name, {**overrides, **private})
    rig.nodes[-1].parameters["strip_namespace"] = True
    for node in rig.nodes:
        node.remaps += [f"/{topic}:={rig.namespace_of()}/{topic}" for topic in _GLOBAL_TOPICS]
    with stop_requests() as stop, Graph() as graph:
        nodes = start_rig(graph, rig)
        nodes["recorder"].discover()
        yield Stage(graph, nodes, stop)
