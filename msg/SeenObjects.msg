# The objects in one depth image.

std_msgs/Header header  # the stamp and optical frame of the depth image
SeenObject[] objects    # best score first
