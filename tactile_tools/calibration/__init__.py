"""`tactile calibrate`: fitting one unit."""
