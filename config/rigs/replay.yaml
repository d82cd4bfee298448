# A video, an image folder or a bag, played as a sensor. Give path:= and profile:=.
/**:
  ros__parameters:
    rig_format: 1
    profile: generic
/**/gel_driver:
  ros__parameters:
    node: gel_driver
    source: replay
    publish_clock: true
/**/touch:
  ros__parameters:
    node: touch
