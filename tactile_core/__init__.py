"""What every layer shares: parameters, profiles, messages, model files, rigs and the node base."""
