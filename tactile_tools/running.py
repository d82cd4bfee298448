"""`tactile run` and `tactile node`: nodes in this process."""

import json
import shutil
import subprocess
from contextlib import ExitStack
from typing import Any

from tactile_core.errors import TactileError
from tactile_core.runtime import Graph, stop_requests
from tactile_tools.rig import NodeSpec, Rig, node_class


def start_rig(graph: Graph, rig: Rig) -> dict[str, Any]:
    """Create a rig's nodes in a graph, and return them by path."""
    from rclpy.parameter import Parameter

    started = {}
    for node in rig.nodes:
        remaps = [word for rule in node.remaps for word in ("-r", rule)]
        started[node.path] = graph.add(
            node_class(node.kind),
            node.name,
            namespace=rig.namespace_of(node),
            cli_args=["--ros-args", *remaps],
            parameter_overrides=[Parameter(name, value=v) for name, v in node.parameters.items()],
        )
    return started


def node_arguments(rig: Rig, node: NodeSpec) -> list[str]:
    """What `tactile node` needs to start one node of a rig."""
    rules = [f"__node:={node.name}", f"__ns:={rig.namespace_of(node)}", *node.remaps]
    options = [("-r", rule) for rule in rules]
    options += [("-p", f"{n}:={json.dumps(v)}") for n, v in node.plain_parameters.items()]
    return ["--ros-args", *(word for option in options for word in option)]


def rviz_arguments(rig: Rig) -> list[str]:
    """What rviz2 needs to show a rig."""
    if not shutil.which("rviz2"):
        raise TactileError(
            "rviz:=true needs rviz2, which is not on the PATH. Install ros-jazzy-rviz2."
        )
    sim_time = f"use_sim_time:={str(rig.options.use_sim_time).lower()}"
    view = str(rig.options.view_file())
    return ["-d", view, "--ros-args", "-r", f"__ns:={rig.namespace_of()}", "-p", sim_time]


def run_rig(rig: Rig) -> None:
    """Run until Ctrl-C, or until every recording in the rig has played to its end."""
    viewer = ["rviz2", *rviz_arguments(rig)] if rig.options.rviz else None
    with stop_requests() as stop, Graph() as graph, ExitStack() as stack:
        start_rig(graph, rig)
        if viewer:
            stack.callback(subprocess.Popen(viewer).terminate)
        drivers = [node for node in graph.nodes if hasattr(node, "reader")]
        graph.spin(lambda: stop.is_set() or (bool(drivers) and all(n.finished for n in drivers)))


def run_node(kind: str, ros_args: list[str]) -> None:
    """Run one node with ROS's own arguments, as `ros2 run` and `ros2 launch` give them."""
    node_type = node_class(kind)
    with stop_requests() as stop, Graph(["tactile", *ros_args], node_type.sends_much) as graph:
        node = graph.add(node_type)
        graph.spin(lambda: stop.is_set() or node.finished)
