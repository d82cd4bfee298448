# A corner of a cloth, as a point to pick.

float32[2] point_px        # x, y in the depth image
geometry_msgs/Point point  # metres in the header's frame, on the cloth's surface
float32 confidence         # that it is a corner, 0 to 1
