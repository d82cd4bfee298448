"""Intel RealSense depth cameras."""
