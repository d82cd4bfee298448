"""`tactile score`: trials in simulation, and figures on labelled recordings."""
