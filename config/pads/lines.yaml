# A 4x4 array whose board prints one line of numbers for each reading. Copy this for your own.
format_version: 1
channels: 16
layout:
  - 0 1 2 3
  - 4 5 6 7
  - 8 9 10 11
  - 12 13 14 15
pitch_m: 0.01
full_scale: 1023
link: lines
