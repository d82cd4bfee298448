# Two feet with pressure pads. Give left.port:= and right.port:=.
/**:
  ros__parameters:
    rig_format: 1
    view: feet
/**/left/pad_driver:
  ros__parameters:
    node: pad_driver
    frame_id: left_pads
/**/right/pad_driver:
  ros__parameters:
    node: pad_driver
    frame_id: right_pads
/**/pads:
  ros__parameters:
    node: pads
