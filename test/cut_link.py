"""An operator on the robot's host, for test_machines.py. Its arguments name the two hosts."""

import json
import sys
import time

from geometry_msgs.msg import TwistStamped, WrenchStamped
from namespaces import Hosts
from std_srvs.srv import SetBool
from support import Probe, speed

from tactile_core.runtime import Graph
from tactile_core.stamps import seconds

CUT_S = 25  # DDS forgets its peers after 20


def report(ros, node):
    """Its newest diagnostic values."""
    pairs = [pair for status in ros.statuses() if status.name == node for pair in status.values]
    return {pair.key: pair.value for pair in pairs}


def work_until(ros, done):
    """Keep the rig picking. A busy machine can end a goal, or feel a contact late."""
    while not done():
        if "too much force" in report(ros, "/command_gate").get("state", ""):
            ros.call("command_gate/back_out")
            ros.graph.spin_for(2)
        ros.call("command_gate/enable", SetBool, data=True)
        ros.call("pick/start")
        ros.graph.spin(done, 0.005, timeout_s=2)


def main(hosts):
    with Graph() as graph:
        ros = Probe(graph)
        twists, wrenches = (
            ros.listen(TwistStamped, "twist_cmd"),
            ros.listen(WrenchStamped, "wrench"),
        )
        ros.insist("wrench/zero")
        work_until(ros, lambda: any(map(speed, twists[-1:])))
        cut_s = time.time()
        hosts.cable("down")
        wrenches.clear()
        graph.spin_for(CUT_S)
        seen = {"wrenches_per_s_while_cut": len(wrenches) / CUT_S}
        hosts.cable("up")
        back_s = time.time()
        ros.wait_for_status("/left/touch", "OK")
        ros.wait_for_status("/pick", "The move stopped")
        seen["whole_after_s"] = time.time() - back_s
        graph.spin_for(2)  # in which it must not go on by itself
        moving_s = [seconds(twist.header.stamp) for twist in twists if speed(twist)]
        seen["stopped_after_s"] = max(moving_s) - cut_s
        work_until(ros, lambda: report(ros, "/command_gate")["gripper"] == "stalled on an object")
    print(json.dumps(seen))


if __name__ == "__main__":
    main(Hosts(sys.argv[1:]))
