# Any camera behind a gel. It takes the long side of the view as 20 mm: copy this file and
# enter your own scale before you rely on a length or an area.
format_version: 1
size_px: [320, 240]
m_per_px: 0.0000625
