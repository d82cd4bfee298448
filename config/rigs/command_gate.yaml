# The command gate alone, working in base_link.
/**:
  ros__parameters:
    rig_format: 1
    view: wrench
/**/command_gate:
  ros__parameters:
    node: command_gate
