"""Starts config/rigs/pick.yaml."""

from launch import LaunchDescription
from tactile_tools.launching import rig_launch_description


def generate_launch_description() -> LaunchDescription:
    return rig_launch_description("pick")
