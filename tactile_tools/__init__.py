"""The `tactile` command, rigs and launching."""
