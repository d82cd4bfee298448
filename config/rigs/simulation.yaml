# Two simulated fingers and an object that gets heavier. Call grip/start to grip it.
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
