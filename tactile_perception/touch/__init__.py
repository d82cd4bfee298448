"""Touch, contact ellipses and slip from a camera-based gel."""
