# Two fingers and the grip policy. Give left.serial:=, right.serial:=, gripper_joint:=,
# gripper_range:= and gripper_stroke_m:=.
# The mounts only lay the gels out for rviz: if a URDF has their frames, remove parent_frame.
/**:
  ros__parameters:
    rig_format: 1
    profile: digit
    view: gripper
/**/left/gel_driver:
  ros__parameters:
    node: gel_driver
    frame_id: left_gel
    parent_frame: gripper
    position_m: [0.0, 0.015, 0.0]
    rpy_rad: [-1.5708, 0.0, 3.1416]
/**/left/touch:
  ros__parameters:
    node: touch
/**/right/gel_driver:
  ros__parameters:
    node: gel_driver
    frame_id: right_gel
    parent_frame: gripper
    position_m: [0.0, -0.015, 0.0]
    rpy_rad: [-1.5708, 0.0, 0.0]
/**/right/touch:
  ros__parameters:
    node: touch
/**/grip:
  ros__parameters:
    node: grip
/**/command_gate:
  ros__parameters:
    node: command_gate
