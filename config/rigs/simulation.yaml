# Two simulated fingers and an object that gets heavier. Enable the gate, then call grip/start.
/**:
  ros__parameters:
    rig_format: 1
    profile: gelsight_mini
    view: gripper
    use_sim_time: true
/**/gripper:
  ros__parameters:
    node: simulated_gripper
/**/left/touch:
  ros__parameters:
    node: touch
/**/right/touch:
  ros__parameters:
    node: touch
/**/grip:
  ros__parameters:
    node: grip
/**/command_gate:
  ros__parameters:
    node: command_gate
    gripper_joint: finger_joint
    gripper_range: [0.0, 0.04]
    gripper_stroke_m: 0.08
