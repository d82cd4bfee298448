"""Corners of cloth from depth."""
