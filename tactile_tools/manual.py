"""`python -m tactile_tools.manual > docs/nodes.md`, from what each node declares when it starts."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from rclpy.action.graph import (
    get_action_client_names_and_types_by_node,
    get_action_server_names_and_types_by_node,
)
from rclpy.qos import DurabilityPolicy

from tactile_core.pads import PadProfile
from tactile_core.parameters import Parameters
from tactile_core.profiles import SensorProfile
from tactile_core.runtime import Graph
from tactile_tools.rig import GLOBAL_TOPICS, NODE_TYPES, Rig, RigOptions, isolated
from tactile_tools.running import start_rig
from tactile_tools.specimens import specimen

_INTRODUCTION = """# Nodes

Generated from the nodes' own declarations by `python -m tactile_tools.manual`. Names are the
defaults, relative to each node's namespace, with the optional ones turned on. Publishers are
reliable, and subscriptions best effort unless latched. Every node also reports on `/diagnostics`
once a second, and logs each problem once. Parameters are fixed once a node has started.

Nodes that work on depth do so only while someone listens, and all but `cloud` skip frames sooner
than fall behind. Images, markers and the gel's shape, shear and force are sent only to a
subscriber. Under `use_sim_time`, a simulation also publishes `/clock`. `msg/`, `srv/` and `action/`
describe each field.
"""
_PACKAGES_OF_EVERY_NODE = ("rcl_interfaces", "type_description_interfaces")


def _table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = ["| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |\n" for row in rows]
    return f"\n| {' | '.join(head)} |\n{'|---' * len(head)}|\n{''.join(lines)}" if lines else ""


def _parameters(kind: type[Parameters]) -> str:
    rows = []
    for name, declared in kind.declarations().items():
        default = declared.default
        shown = str(list(default) if isinstance(default, tuple) else default)
        shown = shown.lower() if isinstance(default, bool) else shown
        rows.append((f"`{name}`", shown and f"`{shown}`", declared.allowed(), declared.description))
    return _table(("parameter", "default", "allowed", "meaning"), rows)


def _interfaces(node: Any) -> str:
    own, rows = node.get_fully_qualified_name() + "/", []

    def add(role: str, name: str, kind: str) -> None:
        private = role == "serves" or name == f"{own}state"
        name = (name.replace(own, "~/") if private else name).removeprefix(
            node.get_namespace() + "/"
        )
        if name != "diagnostics" and not kind.startswith(_PACKAGES_OF_EVERY_NODE):
            rows.append((role, f"`{'/' * (name in GLOBAL_TOPICS)}{name}`", kind))

    for role, ends in (("subscribes", node.subscriptions), ("publishes", node.publishers)):
        for end in ends:
            latched = end.qos_profile.durability == DurabilityPolicy.TRANSIENT_LOCAL
            add(role, end.topic_name, _type_name(end.msg_type) + ", latched" * latched)
    for service in node.services:
        add("serves", service.service_name, _type_name(service.srv_type))
    for role, find in (
        ("serves the action", get_action_server_names_and_types_by_node),
        ("calls the action", get_action_client_names_and_types_by_node),
    ):
        for name, kinds in find(node, node.get_name(), node.get_namespace()):
            add(role, name, kinds[0].replace("/action/", "/"))
    return _table(("it", "name", "type"), rows)


def _type_name(kind: type) -> str:
    return f"{kind.__module__.partition('.')[0]}/{kind.__name__}"


def node_reference() -> str:
    """The page. Each node is made, but never spun, so no device is opened and nothing moves."""
    page = _INTRODUCTION
    for title, text, kind in (
        ("Every rig", "Set these under `/**` in a rig, or as `name:=value`.", RigOptions),
        ("Sensor profile", "The keys of a profile's YAML file.", SensorProfile),
        ("Pad profile", "The keys of a pad array's YAML file.", PadProfile),
    ):
        page += f"\n## {title}\n\n{text}\n{_parameters(kind)}"
    for name in sorted(NODE_TYPES):
        with TemporaryDirectory() as scratch:
            rig = isolated(Rig([specimen(name, Path(scratch))], RigOptions()))
            with Graph(sends_much=False) as graph:
                node = start_rig(graph, rig)[name]
                page += f"\n## Node `{name}`\n\n{node.__doc__}\n{_interfaces(node)}"
                page += _parameters(node.parameters_type)
    return page


if __name__ == "__main__":
    print(node_reference(), end="")
