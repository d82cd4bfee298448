# Corners of cloth from any depth camera. Give depth_topic:=.
/**:
  ros__parameters:
    rig_format: 1
    view: cloth
/**/cloth:
  ros__parameters:
    node: cloth
