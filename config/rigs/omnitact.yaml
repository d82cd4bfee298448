# One camera of an OmniTact. Give device:=; launch once per camera, each with its own
# namespace:= and frame_id:=.
/**:
  ros__parameters:
    rig_format: 1
    profile: omnitact
/**/gel_driver:
  ros__parameters:
    node: gel_driver
    source: uvc
/**/touch:
  ros__parameters:
    node: touch
