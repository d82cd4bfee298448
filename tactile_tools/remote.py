"""`tactile call` and `tactile status`: a running rig from a terminal that has no `ros2`."""

import os
import time
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rclpy.node import Node
from std_srvs.srv import SetBool, Trigger

from tactile_core.errors import TactileError, unknown_name
from tactile_core.runtime import Graph

_PATIENCE_S = 8.0  # discovery can take seconds, most of all across hosts
_ROUND_S = 1.5  # every node reports once a second
_KINDS = {"std_srvs/srv/Trigger": Trigger, "std_srvs/srv/SetBool": SetBool}
_LEVELS = {DiagnosticStatus.OK: "ok", DiagnosticStatus.WARN: "warning"}
_SILENT = {"level": "silent", "message": "It is on the graph, but no report of its name came."}


def _node(graph: Graph) -> Node:
    return graph.add(Node, f"_tactile_{os.getpid()}", start_parameter_services=False)


def call_service(name: str, value: bool | None = None) -> dict[str, Any]:
    """Call a Trigger, or with a value a SetBool. A refusal is an error."""
    name, kind = "/" + name.strip("/"), Trigger if value is None else SetBool
    with Graph(sends_much=False) as graph:
        node = _node(graph)

        def served() -> dict[str, type]:
            return {
                service: _KINDS[kinds[0]]
                for peer in node.get_node_names_and_namespaces()
                for service, kinds in node.get_service_names_and_types_by_node(*peer)
                if kinds[0] in _KINDS
            }

        if not graph.spin(lambda: name in served(), timeout_s=_PATIENCE_S):
            if served():
                raise unknown_name("service", name, served())
            raise TactileError("No rig answers. Start one, with the same ROS_DOMAIN_ID.")
        if served()[name] is not kind:
            raise TactileError(f"{name} takes {'true or false' if value is None else 'no value'}.")
        client = node.create_client(kind, name)
        graph.spin(client.service_is_ready, timeout_s=_PATIENCE_S)
        reply = client.call_async(
            Trigger.Request() if value is None else SetBool.Request(data=value)
        )
        if not graph.spin(reply.done, timeout_s=_PATIENCE_S):
            raise TactileError(f"{name} did not answer, but may have acted. See `tactile status`.")
    if not reply.result().success:
        raise TactileError(f"{name} refused: {reply.result().message}")
    return {"message": reply.result().message}


def rig_status() -> dict[str, Any]:
    """The newest diagnostics of every node that publishes them. A hung node shows as silent."""
    heard: dict[str, Any] = {}
    news_s = [time.monotonic()]

    def hear(array: DiagnosticArray) -> None:
        for status in array.status:
            if status.name not in heard:
                news_s[0] = time.monotonic()
            heard[status.name] = {
                "level": _LEVELS.get(status.level, "error"),
                "message": status.message,
                **{pair.key: pair.value for pair in status.values},
            }

    with Graph(sends_much=False) as graph:
        node = _node(graph)
        node.create_subscription(DiagnosticArray, "/diagnostics", hear, 100)

        def silent() -> set[str]:
            # diagnostic_updater names its reports `node: task`.
            names = {name.partition(":")[0] for name in heard}
            return {
                path
                for peer in node.get_publishers_info_by_topic("/diagnostics")
                if (path := f"{peer.node_namespace.rstrip('/')}/{peer.node_name}") not in names
                and peer.node_name not in names
            }

        graph.spin(
            lambda: bool(heard) and time.monotonic() - news_s[0] > _ROUND_S and not silent(),
            timeout_s=_PATIENCE_S,
        )
        heard |= dict.fromkeys(silent(), _SILENT)
    if not heard:
        raise TactileError("No node reports. Start a rig, with the same ROS_DOMAIN_ID.")
    return dict(sorted(heard.items()))
