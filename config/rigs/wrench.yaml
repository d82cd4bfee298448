# Conditioning alone, on a wrench that another program publishes. Give wrench_topic:=.
/**:
  ros__parameters:
    rig_format: 1
    view: wrench
/**/wrench:
  ros__parameters:
    node: wrench
