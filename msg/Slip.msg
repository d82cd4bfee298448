# Whether the touching object slides over a sensor.

std_msgs/Header header          # the stamp and frame of the newest reading
bool slipping                   # the probability, after hysteresis; never true without touch
float32 probability             # 0 to 1
float32 incipient               # 0 to 1: how near a contact that still holds is to sliding
bool rotational                 # the object turns more than it travels
float32 direction_rad           # of travel, in header.frame_id, from x (right) towards y (down)
float32 speed_m_s               # of the object over the gel, at the contact's centre; 0 unless slipping
float32 angular_velocity_rad_s  # about z of header.frame_id; 0 unless slipping
