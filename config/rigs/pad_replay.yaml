# Feet from a CSV log. Give path:=.
/**:
  ros__parameters:
    rig_format: 1
    view: feet
/**/pad_replay:
  ros__parameters:
    node: pad_replay
/**/pads:
  ros__parameters:
    node: pads
