# One GelSight R1.5. Give url:=.
/**:
  ros__parameters:
    rig_format: 1
    profile: gelsight_r15
/**/gel_driver:
  ros__parameters:
    node: gel_driver
    source: mjpeg
/**/touch:
  ros__parameters:
    node: touch
