"""`tactile bench`: the suite and its baselines, side by side in one run."""
