# One GelSight Mini. Give serial:= if several are attached.
/**:
  ros__parameters:
    rig_format: 1
    profile: gelsight_mini
/**/gel_driver:
  ros__parameters:
    node: gel_driver
    source: uvc
/**/touch:
  ros__parameters:
    node: touch
