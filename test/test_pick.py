"""Bin picking by sight and touch."""

import numpy as np
from action_msgs.msg import GoalStatus
from rclpy.action.client import ActionClient
from std_srvs.srv import SetBool
from support import tactile
from tactile_manipulation.action import Pick
from tactile_manipulation.msg import Grasps

from manipulation_policies.pick.feeling import Finger, GripForces, felt_quality
from tactile_sim.workcell.heap_cell import BREAKS_ABOVE_N


def test_grip_follows_load_and_slip_cannot_crush_what_is_light():
    forces = GripForces()
    assert forces.grip_n(0, 0, 0) < forces.grip_n(5, 5, 0) < forces.grip_n(5, 5, 0.2)
    assert forces.grip_n(1, 1, 60) < BREAKS_ABOVE_N
    assert forces.grip_n(20, 0, 60) < BREAKS_ABOVE_N  # pinned under the heap, and not yet weighed


def test_contact_at_the_rim_feels_worst():
    middle, rim, none = Finger(True), Finger(True, off_centre_m=0.011), Finger()
    good, doubtful, poor = (felt_quality([middle, other], 0.009) for other in (middle, none, rim))
    assert good > 0.95 > doubtful > 0.4 > poor


def test_touch_delivers_what_a_fixed_grip_breaks():
    scores = tactile("score", "pick", "--episodes", 10, "--seed", 1003, "fixed_grips_n:=25")
    assert scores["failures"] <= 1 < scores["without_touch"]["25 N"]["broken"]


def test_a_goal_gives_feedback_can_be_cancelled_and_fails_behind_a_closed_gate(ros):
    felt, phases = ros.listen(Grasps, "felt_grasps"), []
    cell, client = ros.start("pick")["workcell"].world, ActionClient(ros.node, Pick, "pick")

    def send():
        sent = client.send_goal_async(
            Pick.Goal(), lambda message: phases.append(message.feedback.phase)
        )
        ros.wait(sent.done)
        return sent.result()

    def ending(goal):
        ros.wait((ended := goal.get_result_async()).done)
        return ended.result()

    ros.wait(lambda: client.server_is_ready() and cell.data.time > 1)
    start_m = cell.tool.position_m
    assert "does not follow" in ending(send()).result.message
    assert np.allclose(cell.tool.position_m, start_m, atol=0.001)
    assert ros.call("wrench/zero").success
    ros.graph.spin_for(0.3)
    assert ros.call("command_gate/enable", SetBool, data=True).success
    goal = send()
    assert not send().accepted
    ros.wait(lambda: "lifting" in phases, 90)
    goal.cancel_goal_async()
    assert ending(goal).status == GoalStatus.STATUS_CANCELED
    ros.graph.spin_for(0.3)
    held_m, gap_m = cell.tool.position_m, cell.gap_m
    ros.graph.spin_for(0.5)
    assert np.allclose(cell.tool.position_m, held_m, atol=0.002)
    assert cell.gap_m < gap_m + 0.001
    assert {"looking", "approaching", "closing"} < set(phases)
    assert 0 < felt[-1].grasps[0].quality <= 1
    client.destroy()
