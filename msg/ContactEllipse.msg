# One contact patch, as the ellipse with the same centroid and second moments.

float32[2] center_px        # x, y in the input image; (0, 0) is the top left pixel's centre
float32 semi_major_px       # pixels of the input image
float32 semi_minor_px       # pixels of the input image
float32 angle_rad           # of the major axis, from x (right) towards y (down), -pi/2 to pi/2
float32 area_px             # square pixels of the patch itself
geometry_msgs/Point center  # metres in the sensor's frame, whose origin is the image's centre
float32 semi_major_m        # metres
float32 semi_minor_m        # metres
float32 area_m2             # square metres of the patch itself
