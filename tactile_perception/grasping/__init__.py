"""Parallel-jaw grasps from depth."""
