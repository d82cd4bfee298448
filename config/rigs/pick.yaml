# Simulated bin picking. Call wrench/zero, enable the gate, then send a goal to `pick`.
/**:
  ros__parameters:
    rig_format: 1
    view: grasp
    max_width_m: 0.08
    finger_width_m: 0.024
    finger_thickness_m: 0.014
    finger_length_m: 0.039
    profile: gelsight_mini
    use_sim_time: true
/**/workcell:
  ros__parameters:
    node: workcell
    heap: 10
    camera_fps: 2.0
    gel_fps: 25.0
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
/**/objects:
  ros__parameters:
    node: objects
/**/grasp_planner:
  ros__parameters:
    node: grasp_planner
/**/pick:
  ros__parameters:
    node: pick
    place_m: [0.48, 0.3, 0.0]
    min_quality: 0.02  # touch vets each grasp, so even a doubtful one is worth a try
    speed_m_s: 0.3
    turn_rad_s: 2.0
/**/command_gate:
  ros__parameters:
    node: command_gate
    require_wrench: true
    workspace_m: [0.3, -0.35, 0.005, 0.78, 0.4, 0.6]
    max_speed_m_s: 0.3
    max_turn_rad_s: 2.0
    max_acceleration_m_s2: 2.0
    max_turn_acceleration_rad_s2: 10.0
    gripper_joint: finger_joint
    gripper_range: [0.0, 0.04]
    gripper_stroke_m: 0.08
