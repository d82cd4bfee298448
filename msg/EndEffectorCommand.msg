# What a policy asks of the arm and the gripper.

std_msgs/Header header     # when it was issued, and the frame whose axes the twist uses
geometry_msgs/Twist twist  # of the tool point: m/s and rad/s
string source              # the policy's node name
bool move_gripper          # false leaves the gripper as it is
float64 gripper_opening_m  # gap between the fingers, metres
float64 gripper_effort_n   # most force to use, newtons; 0 leaves it to the gripper
