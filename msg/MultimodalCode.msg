# What the insertion policy makes of one moment's vision, force and pose.

std_msgs/Header header       # the stamp of the camera image, and the base frame
float32[128] code            # unitless; each value has about unit variance
float32 contact_probability  # that the tool touches something in the next 50 ms, 0 to 1
