# One DIGIT. Give serial:= if several are attached, and source:=digit for digit-interface.
/**:
  ros__parameters:
    rig_format: 1
    profile: digit
/**/gel_driver:
  ros__parameters:
    node: gel_driver
    source: uvc
/**/touch:
  ros__parameters:
    node: touch
