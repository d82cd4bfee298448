"""Devices and recordings, as ROS topics."""
