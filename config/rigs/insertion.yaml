# Peg insertion on your robot. Give peg_model:=, color_topic:= and workspace_m:=.
/**:
  ros__parameters:
    rig_format: 1
    view: peg
/**/wrench:
  ros__parameters:
    node: wrench
/**/insertion:
  ros__parameters:
    node: insertion
    peg_model: ""  # the shipped one must not steer a real arm unasked
/**/command_gate:
  ros__parameters:
    node: command_gate
    require_wrench: true
    max_force_n: 25.0
