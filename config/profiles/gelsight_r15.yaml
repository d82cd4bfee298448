# GelSight R1.5, unrectified, as its MJPEG stream sends it.
format_version: 1
size_px: [240, 320]
m_per_px: 0.000081
# Leaves out the housing, and the mirror that repeats each contact below the gel.
usable_area: [0.1, 0.13, 0.9, 0.13, 0.83, 0.81, 0.17, 0.81]
