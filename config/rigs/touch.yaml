# Perception alone, on frames that another program publishes. Give image_topic:= and profile:=.
/**:
  ros__parameters:
    rig_format: 1
    profile: generic
/**/touch:
  ros__parameters:
    node: touch
