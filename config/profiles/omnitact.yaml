# One camera of an OmniTact. Size and scale are nominal: measure yours and copy this file.
format_version: 1
size_px: [400, 400]
m_per_px: 0.00004
