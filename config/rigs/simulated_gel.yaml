# One simulated gel that is pressed, sheared, slid on and twisted.
/**:
  ros__parameters:
    rig_format: 1
    profile: gelsight_mini
/**/gel_driver:
  ros__parameters:
    node: simulated_gel
    publish_clock: true
/**/touch:
  ros__parameters:
    node: touch
