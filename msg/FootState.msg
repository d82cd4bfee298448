# What two feet tell together.

std_msgs/Header header              # the stamp of the left foot's reading
float32 left_share                  # of the load, 0 to 1; NaN while neither foot touches
geometry_msgs/Vector3 acceleration  # m/s^2, as the accelerometer of the training data would read; NaN without a model
float32 roll_rad                    # the sideways lean of that vector from the axis that is usually up
float32 pitch_rad                   # its lean along the remaining axis
