# One reading of an array of pressure pads, with its layout.

std_msgs/Header header  # the frame lies at the grid's middle: x along a row, y down the rows
float32[] values        # one for each channel, in the converter's counts; more load reads higher
float32 full_scale      # counts at saturation
uint16 columns          # of the grid
int16[] layout          # the channel of each cell, row by row; -1 where there is no pad
float32 pitch_m         # metres between neighbouring cells
