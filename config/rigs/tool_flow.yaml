# ToolFlowNet on your robot. Give tool_flow_model:=, tool_mesh:= and workspace_m:=.
/**:
  ros__parameters:
    rig_format: 1
    view: tool_flow
/**/tool_cloud:
  ros__parameters:
    node: tool_cloud
/**/tool_flow:
  ros__parameters:
    node: tool_flow
/**/command_gate:
  ros__parameters:
    node: command_gate
