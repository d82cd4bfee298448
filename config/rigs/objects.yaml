# Masks of unknown objects from any depth camera. Give depth_topic:=.
/**:
  ros__parameters:
    rig_format: 1
    view: objects
/**/objects:
  ros__parameters:
    node: objects
