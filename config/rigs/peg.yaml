# Simulated peg insertion. Call wrench/zero, enable the gate, then call insertion/start.
/**:
  ros__parameters:
    rig_format: 1
    view: peg
    use_sim_time: true
/**/workcell:
  ros__parameters:
    node: peg_workcell
/**/wrench:
  ros__parameters:
    node: wrench
/**/insertion:
  ros__parameters:
    node: insertion
/**/command_gate:
  ros__parameters:
    node: command_gate
    require_wrench: true
    max_speed_m_s: 0.18
    max_acceleration_m_s2: 4.0
    max_force_n: 25.0
    workspace_m: [0.35, -0.2, 0.06, 0.78, 0.2, 0.3]
