# A RealSense camera and its point cloud.
/**:
  ros__parameters:
    rig_format: 1
    view: rgbd
/**/realsense:
  ros__parameters:
    node: realsense
/**/cloud:
  ros__parameters:
    node: cloud
