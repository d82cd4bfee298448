# Simulated scooping by ToolFlowNet. Enable the gate, then call tool_flow/start.
/**:
  ros__parameters:
    rig_format: 1
    view: tool_flow
    use_sim_time: true
/**/tool_world:
  ros__parameters:
    node: tool_world
    task: scoop-6d
/**/tool_cloud:
  ros__parameters:
    node: tool_cloud
/**/tool_flow:
  ros__parameters:
    node: tool_flow
    tool_flow_model: scoop-6d
/**/command_gate:
  ros__parameters:
    node: command_gate
    max_speed_m_s: 0.3
    max_turn_rad_s: 1.5
    max_acceleration_m_s2: 4.0
    max_turn_acceleration_rad_s2: 20.0
    workspace_m: [-0.25, -0.25, 0.02, 0.25, 0.25, 0.35]
