"""Point clouds from any depth camera."""
