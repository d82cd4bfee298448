"""Masks of unknown objects from depth, and names for them."""
