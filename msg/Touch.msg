# Whether anything touches a sensor.

std_msgs/Header header  # the stamp and frame of the reading that was judged
bool touching           # the probability, after hysteresis
float32 probability     # 0 to 1
bool has_reference      # false while no no-contact frame has been seen; less accurate then
