"""Force/torque sensors: their protocols, and the node that they share."""
