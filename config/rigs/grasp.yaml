# Objects and grasps from any depth camera. Give depth_topic:= and max_width_m:=.
/**:
  ros__parameters:
    rig_format: 1
    view: grasp
/**/objects:
  ros__parameters:
    node: objects
/**/grasp_planner:
  ros__parameters:
    node: grasp_planner
/**/cloud:
  ros__parameters:
    node: cloud
    color_topic: ""
