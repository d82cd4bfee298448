# The cloth in one depth image.

std_msgs/Header header  # the stamp and optical frame of the depth image
ClothCorner[] corners   # best first
float32 coverage        # the share of the bed or table in view that has cloth on it, 0 to 1
string reason           # why there is no corner; else empty
