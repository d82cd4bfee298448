# The grasps on offer in one depth image.

std_msgs/Header header  # the stamp and optical frame of the depth image
GraspQuality[] grasps   # best first
string reason           # why there is none; else empty
string[] filters        # with no grasp: the filters that removed candidates
uint32[] removed        # and how many each of them removed
