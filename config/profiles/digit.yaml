# Meta DIGIT, in the portrait view of digit-interface.
format_version: 1
size_px: [240, 320]
m_per_px: 0.000057
skirt_m: 0.002  # beyond that lie its coloured shadows
quarter_turns: 1
device_name: DIGIT
capture_px: [320, 240]  # VGA frames tear on many units
capture_fps: 60
pixel_format: yuyv
led_control: digit
warmup_frames: 30
