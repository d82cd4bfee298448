# The visible part of one object.

uint8 label                        # its value in the label image, from 1
float32 score                      # 0 to 1: how sure the segmenter is of the mask
sensor_msgs/RegionOfInterest box   # pixels of the depth image
geometry_msgs/Point centroid       # metres in the header's frame
uint32 area_px                     # pixels of the depth image
string name                        # from the classifier; empty without one, or if it is unsure
float32 name_probability           # 0 to 1
