"""A wrist's wrench, zeroed, filtered and freed of the tool's weight."""
