"""A simulated rig as real ROS nodes, recorded, for a script to direct."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from threading import Event
from typing import Any

from std_srvs.srv import SetBool, Trigger
from tactile_manipulation.action import Pick

from tactile_core.errors import TactileError
from tactile_core.runtime import Graph, stop_requests
from tactile_tools.rig import isolated, load_rig
from tactile_tools.running import start_rig

_PATIENCE_S = 120.0


@dataclass
class Stage:
    """A running rig that a demo's script directs."""

    graph: Graph
    nodes: dict[str, Any]
    caller: Any  # the node through which it calls
    stop: Event

    def wait(self, until: Callable[[], bool]) -> None:
        """Spin until the condition holds."""
        if not self.graph.spin(lambda: until() or self.stop.is_set(), timeout_s=_PATIENCE_S):
            raise TactileError("The demo stalled. The nodes' messages above say why.")
        if self.stop.is_set():
            raise KeyboardInterrupt

    def wait_s(self, duration_s: float) -> None:
        """Let that much of the rig's own time pass."""
        end_s = self.caller.now_s() + duration_s
        self.wait(lambda: self.caller.now_s() > end_s)

    def zero_and_enable(self) -> None:
        """What an operator does before any policy may move the arm."""
        self.wait_s(0.5)
        if "wrench" in self.nodes:
            self.call("wrench/zero")
            self.wait_s(0.25)
        self.call("command_gate/enable", SetBool, data=True)

    def call(self, service: str, kind: Any = Trigger, **request: Any) -> None:
        """Call a service over DDS, as a user would, until it accepts."""
        client = self.caller.create_client(kind, service)
        self.wait(client.service_is_ready)
        for _ in range(100):
            reply = client.call_async(kind.Request(**request))
            self.wait(reply.done)
            if reply.result().success:
                self.caller.destroy_client(client)
                return
            self.graph.spin_for(0.05)
        raise TactileError(f"{service} refused: {reply.result().message}")

    def pick(self, client: Any) -> str:
        """Send a goal to the action `pick`, and return how it ended."""
        self.wait(client.server_is_ready)
        self.wait((sent := client.send_goal_async(Pick.Goal())).done)
        self.wait((ended := sent.result().get_result_async()).done)
        return ended.result().result.message


@contextmanager
def staged(rig_name: str, bag: Path, overrides: Mapping[str, Any]) -> Iterator[Stage]:
    """Run and record a rig, apart from any robot on the domain."""
    rig = isolated(load_rig(rig_name, {**overrides, "record": str(bag.resolve())}))
    rig.nodes[-1].parameters["strip_namespace"] = True
    for gate in (node for node in rig.nodes if node.kind == "command_gate"):
        # The world shares this process, so it too stands still while a slow machine renders.
        gate.parameters.setdefault("timeout_s", 0.5)
    with stop_requests() as stop, Graph() as graph:
        nodes = start_rig(graph, rig)
        nodes["recorder"].discover()
        yield Stage(graph, nodes, nodes["recorder"], stop)
