"""Moving until something is felt."""
