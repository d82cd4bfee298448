# A lab-built sensor. Give device:= or serial:=, and profile:=.
/**:
  ros__parameters:
    rig_format: 1
    profile: generic
/**/gel_driver:
  ros__parameters:
    node: gel_driver
    source: uvc
/**/touch:
  ros__parameters:
    node: touch
