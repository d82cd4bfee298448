# One parallel-jaw grasp, and how likely it is to hold.

geometry_msgs/Pose pose  # metres in the header's frame, 5 mm short of the fingertips: z approaches, y closes
float32 width_m          # the opening with which the jaws come down, metres
float32 quality          # probability of success, 0 to 1
float32[2] center_px     # x, y of the pose in the depth image
float32 angle_rad        # of the closing axis in that image, from x (right) towards y (down)
float32 depth_m          # of the pose along the optical axis, metres
uint8 label              # grasps of one message that share it are on the same object
