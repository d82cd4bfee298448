"""Contact, edges and body tilt from arrays of pressure pads."""
