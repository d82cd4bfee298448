# The simulated workcell. Call wrench/zero, enable the gate, then start a policy.
/**:
  ros__parameters:
    rig_format: 1
    view: workcell
    profile: gelsight_mini
    use_sim_time: true
/**/workcell:
  ros__parameters:
    node: workcell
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
    workspace_m: [0.3, -0.35, 0.005, 0.75, 0.35, 0.6]
    gripper_joint: finger_joint
    gripper_range: [0.0, 0.04]
    gripper_stroke_m: 0.08
