"""Gripping by touch."""
