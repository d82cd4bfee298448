"""Peg insertion on the workcell's arm."""
