"""Arrays of pressure pads."""
