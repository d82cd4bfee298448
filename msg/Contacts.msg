# Every contact on a sensor.

std_msgs/Header header     # the stamp and frame of the reading
ContactEllipse[] contacts  # largest first; empty without touch
