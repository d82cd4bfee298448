# GelSight Mini, with a plain or a dotted gel.
format_version: 1
size_px: [320, 240]
m_per_px: 0.0000634
crop: 0.142857  # the maker's scale holds for one seventh off each side
device_name: GelSight Mini
capture_px: [3280, 2464]  # its only mode
capture_fps: 25
pixel_format: mjpg
warmup_frames: 15
