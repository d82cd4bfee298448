# Simulated bed-making. Enable the gate, then call bed_maker/start.
/**:
  ros__parameters:
    rig_format: 1
    view: cloth
    use_sim_time: true
/**/bed_world:
  ros__parameters:
    node: bed_world
/**/cloth:
  ros__parameters:
    node: cloth
/**/bed_maker:
  ros__parameters:
    node: bed_maker
    bed_m: [-0.35, 0.35, -0.25, 0.25, 0.0]
    speed_m_s: 0.35
    pinch_s: 0.4
/**/command_gate:
  ros__parameters:
    node: command_gate
    max_speed_m_s: 0.35
    max_acceleration_m_s2: 4.0
    workspace_m: [-0.4, -0.4, -0.1, 0.65, 0.4, 0.45]
    gripper_joint: finger_joint
    gripper_range: [0.0, 0.04]
    gripper_stroke_m: 0.08
