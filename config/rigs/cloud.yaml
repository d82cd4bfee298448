# A cloud from any camera. Give depth_topic:= and color_topic:=.
/**:
  ros__parameters:
    rig_format: 1
    view: rgbd
/**/cloud:
  ros__parameters:
    node: cloud
