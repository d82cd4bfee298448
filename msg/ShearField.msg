# How far each dot of a gel has moved from its place at rest.

std_msgs/Header header      # the stamp and frame of the image
float32[] rest_x_m          # per dot: metres from the image's centre, to the right
float32[] rest_y_m          # and down
float32[] displacement_x_m  # metres, in the same axes
float32[] displacement_y_m  # metres
bool[] found                # false for a lost dot, whose displacement is its neighbours' mean
