"""What a gel shows beyond touch: its shape, shear, force and health, and their calibration."""
