# A swaying biped. It starts lifted, so call pads/zero at once.
/**:
  ros__parameters:
    rig_format: 1
    view: feet
/**/simulated_feet:
  ros__parameters:
    node: simulated_feet
/**/pads:
  ros__parameters:
    node: pads
    tilt_model: simulated
