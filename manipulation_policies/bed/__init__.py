"""Making a bed: find a corner of the blanket, and pull it to the bed's corner."""
