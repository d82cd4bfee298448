# The workcell rig with real drivers in place of the simulator. Copy it, and fill in the serials,
# the force/torque sensor, the workspace and the gripper. Your robot supplies TF and joint_states.
/**:
  ros__parameters:
    rig_format: 1
    view: workcell
    profile: gelsight_mini
/**/left/gel_driver:
  ros__parameters:
    node: gel_driver
    frame_id: left_gel
/**/right/gel_driver:
  ros__parameters:
    node: gel_driver
    frame_id: right_gel
/**/force_torque:
  ros__parameters:
    node: force_torque
/**/realsense:
  ros__parameters:
    node: realsense
/**/left/touch:
  ros__parameters:
    node: touch
/**/right/touch:
  ros__parameters:
    node: touch
/**/wrench:
  ros__parameters:
    node: wrench
/**/cloud:
  ros__parameters:
    node: cloud
/**/grip:
  ros__parameters:
    node: grip
/**/guarded_move:
  ros__parameters:
    node: guarded_move
/**/command_gate:
  ros__parameters:
    node: command_gate
    require_wrench: true
