"""Camera-based gel sensors: their sources, and the node that they share."""
