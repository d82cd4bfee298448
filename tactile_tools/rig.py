"""A rig: a ROS parameter file that also says which nodes it has."""

import os
import re
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from importlib import import_module
from pathlib import Path
from typing import Any
from uuid import uuid4

from tactile_core.errors import TactileError, unknown_name
from tactile_core.parameters import Parameters, parameter, read_yaml
from tactile_core.share import config_file, share_dir

NODE_TYPES = {
    "gel_driver": "tactile_drivers.gel.node:GelDriver",
    "recorder": "tactile_drivers.recordings.node:Recorder",
    "touch": "tactile_perception.touch.node:TouchNode",
    "grip": "manipulation_policies.grip.node:GripNode",
    "realsense": "tactile_drivers.realsense.node:RealSenseDriver",
    "force_torque": "tactile_drivers.force_torque.node:ForceTorqueDriver",
    "cloud": "tactile_perception.cloud.node:CloudNode",
    "objects": "tactile_perception.segmentation.node:ObjectNode",
    "grasp_planner": "tactile_perception.grasping.node:GraspNode",
    "tool_cloud": "tactile_perception.tool_cloud.node:ToolCloudNode",
    "tool_flow": "manipulation_policies.tool_flow.node:ToolFlowNode",
    "tool_world": "tactile_sim.tool_use.node:ToolWorldNode",
    "insertion": "manipulation_policies.insertion.node:InsertionNode",
    "peg_workcell": "tactile_sim.peg.node:PegCellNode",
    "cloth": "tactile_perception.cloth.node:ClothNode",
    "bed_maker": "manipulation_policies.bed.node:BedNode",
    "bed_world": "tactile_sim.cloth.node:BedWorldNode",
    "pad_driver": "tactile_drivers.pads.node:PadDriver",
    "pad_replay": "tactile_drivers.pads.node:PadReplay",
    "pads": "tactile_perception.pads.node:PadNode",
    "simulated_feet": "tactile_sim.feet_node:SimulatedFeet",
    "pick": "manipulation_policies.pick.node:PickNode",
    "wrench": "tactile_perception.wrench.node:WrenchNode",
    "command_gate": "manipulation_policies.gate.node:GateNode",
    "guarded_move": "manipulation_policies.guarded_move.node:GuardedMoveNode",
    "workcell": "tactile_sim.workcell.node:WorkcellNode",
    "simulated_gel": "tactile_sim.gel.node:SimulatedGelDriver",
    "simulated_gripper": "tactile_sim.gel.node:SimulatedGripper",
}
GLOBAL_TOPICS = ("clock", "tf", "tf_static", "diagnostics")
_COMPRESSED = {
    "image_topic": "/compressed",
    "color_topic": "/compressed",
    "depth_topic": "/compressedDepth",
}
_ROS_PATH = re.compile(r"/?([A-Za-z_]\w*(/[A-Za-z_]\w*)*)?/?", re.ASCII)


def node_class(kind: str) -> Any:
    """A node type by its name, or by `module:Class` for the user's own."""
    if kind not in NODE_TYPES and ":" not in kind:
        raise unknown_name("node type", kind, NODE_TYPES)
    module, _, name = NODE_TYPES.get(kind, kind).partition(":")
    try:
        return getattr(import_module(module), name)
    except (ImportError, AttributeError) as error:
        raise TactileError(
            f"Cannot load the node '{kind}' ({error}). Source your ROS 2 workspace, or on a "
            'machine without ROS run pip install ".[ros]".'
        ) from None


@dataclass(frozen=True)
class RigOptions(Parameters):
    rig_format: int = parameter(1, "Version of the file format.", limits=(1, 1))
    namespace: str = parameter("", "Put before every node and relative topic.")
    use_sim_time: bool = parameter(False, "Follow /clock instead of the system's time.")
    rviz: bool = parameter(False, "Open the rig's view in rviz2.")
    view: str = parameter("gel", "That view: a shipped one's name, or a file.")
    record: str = parameter("false", "A folder to record a bag into, or `true` for a dated one.")

    only: tuple[str, ...] = parameter(
        (), "Start just these nodes or namespaces, as on one of several hosts.", item=str
    )
    compressed: bool = parameter(
        False, "Nodes read the compressed form of each image topic, as across a network."
    )

    def view_file(self) -> Path:
        """The rviz configuration."""
        shipped = share_dir() / "config" / "rviz" / f"{self.view}.rviz"
        return shipped if shipped.is_file() else Path(self.view).expanduser()


@dataclass
class NodeSpec:
    """One node of a rig. After `load_rig`, its parameters are valid and typed."""

    kind: str
    path: str  # such as left/touch, within the rig's namespace
    parameters: dict[str, Any] = field(default_factory=dict)
    remaps: list[str] = field(default_factory=list)  # from:=to

    @property
    def name(self) -> str:
        """The node's own name."""
        return self.path.rpartition("/")[2]

    @property
    def declared(self) -> Mapping[str, Any]:
        """The parameters that its type has."""
        return node_class(self.kind).parameters_type.declarations()

    @property
    def plain_parameters(self) -> dict[str, Any]:
        """With each list as text, since ROS cannot tell an empty list's type."""
        return {
            name: ",".join(map(str, value)) if isinstance(value, tuple) else value
            for name, value in self.parameters.items()
        }

    def is_in(self, scope: str) -> bool:
        """Whether `scope` is empty, or names this node or a namespace above it."""
        return not scope or f"/{scope.replace('.', '/').strip('/')}/" in f"/{self.path}/"


@dataclass(frozen=True)
class Rig:
    """What `tactile run` and `ros2 launch` both start."""

    nodes: list[NodeSpec]
    options: RigOptions

    def namespace_of(self, node: NodeSpec | None = None) -> str:
        """The absolute namespace of a node, or of the rig."""
        parts = (self.options.namespace.strip("/"), node.path.rpartition("/")[0] if node else "")
        return "/" + "/".join(part for part in parts if part)

    def argument_names(self) -> set[str]:
        """Every name that `name:=value` accepts without a scope."""
        return {*RigOptions.declarations(), *(name for n in self.nodes for name in n.declared)}


def load_rig(name_or_path: str | Path, overrides: Mapping[str, Any] | None = None) -> Rig:
    """Read a rig, apply `name:=value` and `scope.name:=value`, and check every parameter."""
    file = config_file("rig", name_or_path)
    sections = dict(_sections(read_yaml(file), "", file))
    shared = sections.pop("", {})
    if not sections:
        raise TactileError(f"{file} names no node. Add a section such as `/**/touch:`.")
    nodes = []
    for path, values in sections.items():
        kind, remaps = values.pop("node", path.rpartition("/")[2]), values.pop("remap", [])
        nodes.append(NodeSpec(str(kind), path, {}, [remaps] if isinstance(remaps, str) else remaps))
        if not all(":=" in rule for rule in nodes[-1].remaps):
            raise TactileError(f"In {file}, each `remap` of {path} must be of the form from:=to.")
    options: dict[str, Any] = {}
    _apply(shared, nodes, options)
    for node, values in zip(nodes, sections.values(), strict=True):
        node.parameters |= values
    _apply(overrides or {}, nodes, options)
    rig = Rig(nodes, RigOptions.from_mapping(options))
    if not _ROS_PATH.fullmatch(rig.options.namespace):
        raise TactileError(
            f"'{rig.options.namespace}' is no namespace. Use letters, digits, _ and /."
        )
    for scope in rig.options.only:
        _in_scope(nodes, scope)
    nodes[:] = [node for node in nodes if any(map(node.is_in, rig.options.only or [""]))]
    for node in nodes if rig.options.compressed else ():
        _compress(node)
    if (bag := rig.options.record).lower() not in ("", "false", "no", "off", "0"):
        if bag.lower() in ("true", "yes", "on", "1"):
            bag = time.strftime("tactile_%Y_%m_%d-%H_%M_%S")
        if Path(bag).expanduser().exists():
            raise TactileError(f"{bag} already exists. Record into a new folder.")
        nodes.append(NodeSpec("recorder", "recorder", {"bag": bag}))
    for node in nodes:
        given = dict(node.parameters)
        clock = {"use_sim_time": given.pop("use_sim_time", rig.options.use_sim_time)}
        try:
            typed = node_class(node.kind).parameters_type.from_mapping(given)
            node.parameters = {name: getattr(typed, name) for name in given}
            node.parameters["use_sim_time"] = RigOptions.from_mapping(clock).use_sim_time
        except TactileError as error:
            raise TactileError(f"Node {node.path} of {file.name}: {error}") from None
    return rig


def isolated(rig: Rig) -> Rig:
    """The same where it cannot reach a robot on the domain: even its /clock and /tf are its own."""
    os.environ.setdefault("ROS_AUTOMATIC_DISCOVERY_RANGE", "LOCALHOST")
    namespace = f"tactile_{uuid4().hex[:8]}"
    remaps = [f"/{topic}:=/{namespace}/{topic}" for topic in GLOBAL_TOPICS]
    nodes = [replace(node, remaps=node.remaps + remaps) for node in rig.nodes]
    return Rig(nodes, replace(rig.options, namespace=namespace))


def _compress(node: NodeSpec) -> None:
    for name in _COMPRESSED.keys() & node.declared.keys():
        if topic := node.parameters.get(name, node.declared[name].default):
            node.parameters[name] = str(topic).removesuffix(_COMPRESSED[name]) + _COMPRESSED[name]


def _in_scope(nodes: list[NodeSpec], scope: str) -> list[NodeSpec]:
    if not (scoped := [node for node in nodes if node.is_in(scope)]):
        raise unknown_name("node or namespace", scope, (node.path for node in nodes))
    return scoped


def _apply(values: Mapping[str, Any], nodes: list[NodeSpec], options: dict[str, Any]) -> None:
    """Give each value to the rig, or to all nodes in its scope that declare it."""
    for key in sorted(values, key=lambda key: key.count(".")):  # the narrower scope wins
        scope, _, name = key.rpartition(".")
        scoped = _in_scope(nodes, scope)
        takers = [node for node in scoped if name in node.declared]
        if key in RigOptions.declarations():
            options[key] = values[key]
        elif not takers:
            known = {*RigOptions.declarations(), *(n for node in scoped for n in node.declared)}
            raise unknown_name("parameter", name, known)
        for node in takers:
            node.parameters[name] = values[key]


def _sections(tree: dict[str, Any], path: str, file: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each `ros__parameters` block with its node's path; that of `/**` has an empty one."""
    for key, value in tree.items():
        below = f"{path}/{key}".replace("**", "").replace("//", "/").strip("/")
        if key == "ros__parameters" and (isinstance(value, dict) or not value):
            yield path, dict(value or {})
        elif isinstance(value, dict) and _ROS_PATH.fullmatch(below):
            yield from _sections(value, below, file)
        else:
            raise TactileError(
                f"In {file}, '{below}' must name a node and hold `ros__parameters:`."
            )
