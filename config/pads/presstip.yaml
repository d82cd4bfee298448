# A PressTip foot: 14 pads on a Raspberry Pi Pico, read through its MicroPython prompt.
format_version: 1
channels: 16
layout:
  - 14 13 12 11 10
  - 5 6 9 8 -
  - 4 3 2 1 0
pitch_m: 0.012  # nominal: measure yours
link: micropython
command: gather(alpha=0.6)
