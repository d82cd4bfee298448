# A force/torque sensor. Give source:=, and host:=, port:= or path:=.
/**:
  ros__parameters:
    rig_format: 1
    view: wrench
/**/force_torque:
  ros__parameters:
    node: force_torque
/**/wrench:
  ros__parameters:
    node: wrench
