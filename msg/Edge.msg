# Which part of a pad array is borne, as when a foot stands on an edge.

std_msgs/Header header  # the stamp and frame of the reading
string direction        # N is towards the first column and E towards the first row; NE and so on; or none
