# Bed-making on your robot. Give bed_m:=, workspace_m:= and the gripper's joint.
/**:
  ros__parameters:
    rig_format: 1
    view: cloth
/**/cloth:
  ros__parameters:
    node: cloth
/**/bed_maker:
  ros__parameters:
    node: bed_maker
/**/command_gate:
  ros__parameters:
    node: command_gate
