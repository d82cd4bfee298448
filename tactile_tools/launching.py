"""A rig under `ros2 launch`: one process per node."""

import sys
from difflib import get_close_matches
from typing import Any

from launch.actions import DeclareLaunchArgument, LogInfo, OpaqueFunction
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from launch import LaunchContext, LaunchDescription
from tactile_core.runtime import dds_environment
from tactile_tools.rig import RigOptions, load_rig
from tactile_tools.running import rviz_arguments

_FROM_RIG = "(from the rig)"


def rig_launch_description(default_rig: str) -> LaunchDescription:
    """Launch a rig. Every parameter of its nodes is an argument, as with `tactile run`."""
    declared = dict(RigOptions.declarations())
    for node in load_rig(default_rig).nodes:
        declared = {**node.declared, **declared}
    arguments = [
        DeclareLaunchArgument(name, default_value=_FROM_RIG, description=declaration.description)
        for name, declaration in declared.items()
        if name != "rig_format"
    ]
    rig = DeclareLaunchArgument("rig", default_value=_FROM_RIG, description="Your own rig file.")
    return LaunchDescription(
        [rig, *arguments, OpaqueFunction(function=_actions, args=[default_rig])]
    )


def _actions(context: LaunchContext, default_rig: str) -> list[Any]:
    given = {
        k: v
        for k, v in context.launch_configurations.items()
        if isinstance(v, str) and v != _FROM_RIG
    }
    source = given.pop("rig", default_rig)
    known = load_rig(source).argument_names()
    # An including file's own arguments arrive here too. One that resembles ours is a typing error.
    foreign = [
        key
        for key in given
        if "." not in key and (key == "ros_namespace" or not get_close_matches(key, known, 1, 0.8))
    ]
    rig = load_rig(source, {key: value for key, value in given.items() if key not in foreign})
    actions: list[Any] = [LogInfo(msg=f"Not for this rig: {', '.join(foreign)}")] if foreign else []
    environment = dds_environment()
    for node in rig.nodes:
        actions.append(
            Node(
                executable=sys.executable,  # the one that found this package, with its libraries
                arguments=["-m", "tactile_tools", "node", node.kind],
                name=node.name,
                exec_name=node.path.replace("/", "."),
                # Relative, so that an including file can push a namespace of its own.
                namespace=rig.namespace_of(node).lstrip("/") or None,
                parameters=[
                    {name: _literal(value) for name, value in node.plain_parameters.items()}
                ],
                remappings=[tuple(rule.split(":=", 1)) for rule in node.remaps],
                output="screen",
            )
        )
    if rig.options.rviz:
        actions.append(
            Node(executable="rviz2", arguments=rviz_arguments(rig), additional_env=environment)
        )
    return actions


def _literal(value: Any) -> Any:
    """Keeps launch from reading text, such as the serial 0123, as YAML."""
    return ParameterValue(value, value_type=str) if isinstance(value, str) else value
