"""Bin picking by sight and touch."""
