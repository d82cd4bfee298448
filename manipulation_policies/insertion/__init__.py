"""Peg insertion from vision and force: a representation, and a policy on it."""
