"""Simulated sensors and worlds that stand in for hardware, and synthetic training data."""
