import math
import time

import numpy as np
import pytest
from geometry_msgs.msg import TwistStamped, WrenchStamped
from std_msgs.msg import String
from std_srvs.srv import SetBool
from support import interrupt, process
from tactile_manipulation.msg import EndEffectorCommand

from manipulation_policies.gate.gate import Command, CommandGate, Grip
from manipulation_policies.gate.limits import GateLimits
from tactile_core.errors import TactileError
from tactile_core.geometry import Pose
from tactile_core.messages import header, twist_message, wrench_message, xyz

DOWN = np.array([0, 0, -0.05, 0, 0, 0])
BOX = (-0.05, -0.05, -0.05, 0.05, 0.05, 0.05)


class Cell:
    """A gate at 100 Hz over an arm that obeys at once, above a floor that is a spring."""

    def __init__(self, floor_m=-math.inf, **limits):
        self.gate = CommandGate(GateLimits(**limits), needs_pose=True)
        self.now_s, self.pose, self.floor_m, self.blocked = 0.0, Pose(), floor_m, False

    def run(self, duration_s, twist=None, grip=None, senses=("wrench", "pose")):
        for _ in range(round(duration_s * 100)):
            self.now_s = now_s = self.now_s + 0.01
            if "wrench" in senses:
                force_n = 5e3 * max(self.floor_m - self.pose.position_m[2], 0)
                self.gate.sense_wrench(np.array([0, 0, force_n, 0, 0, 0]), now_s, now_s)
            if "pose" in senses:
                self.gate.sense_pose(self.pose, now_s)
            if twist is not None:
                self.gate.command(Command("a", now_s, twist, grip), now_s)
            output = self.gate.step(now_s)
            if not self.blocked:
                self.pose = self.pose.moved(output.twist[:3] / 100, output.twist[3:] / 100)
        return output


def moving(**options):
    cell = Cell(**options)
    assert cell.run(0.1, DOWN).stopped == "disabled"
    cell.gate.enable(True)
    assert cell.run(0.01).stopped == "no arm command"
    assert cell.run(0.2, DOWN).twist == pytest.approx(DOWN)
    return cell


@pytest.mark.parametrize(
    ("twist", "senses", "cause"),
    [
        (None, ("wrench", "pose"), "from a is stale"),
        (DOWN, ("pose",), "wrench"),
        (DOWN, ("wrench",), "pose"),
    ],
)
def test_stale_input_stops_within_100_ms_and_fresh_input_resumes(twist, senses, cause):
    cell = moving()
    output = cell.run(0.09, twist, senses=senses)
    assert (cause in output.stopped, output.twist.any()) == (True, False)
    assert output.target.position_m == pytest.approx(cell.pose.position_m, abs=0.005)
    assert cell.run(0.01, DOWN).twist[2] == pytest.approx(-0.005)


def test_a_force_stop_latches_and_can_be_backed_out_of():
    cell = moving(floor_m=-0.02)
    with pytest.raises(TactileError, match="no force stop"):
        cell.gate.back_out(cell.now_s)
    assert "too much force" in cell.run(2, DOWN).stopped
    assert cell.pose.position_m[2] == pytest.approx(-0.026, abs=6e-4)
    with pytest.raises(TactileError, match="back_out"):
        cell.gate.enable(True)
    cell.gate.back_out(cell.now_s)
    assert "too much force" in cell.run(3, DOWN).stopped
    assert cell.pose.position_m[2] == pytest.approx(-0.023, abs=2e-4)
    cell.gate.enable(True)
    assert cell.run(0.1, -DOWN).twist[2] > 0


def test_a_target_never_runs_away_from_a_blocked_arm():
    cell = moving()
    cell.blocked = True
    travel_m, turn_rad = cell.pose.motion_to(cell.run(3, np.ones(6)).target)
    assert (np.linalg.norm(travel_m), np.linalg.norm(turn_rad)) == pytest.approx((0.02, 0.1))


def test_an_arm_policy_and_a_grip_policy_share_the_robot_but_two_of_a_kind_do_not():
    cell = moving()
    cell.gate.command(Command("grip", cell.now_s, np.zeros(6), Grip(0.02, 999)), cell.now_s)
    output = cell.run(0.01, DOWN)
    assert (output.stopped, output.grip) == ("", Grip(0.02, 40))
    cell.gate.command(Command("b", cell.now_s, -DOWN), cell.now_s)
    output = cell.run(0.01, DOWN)
    assert (output.stopped, output.grip) == ("a and b command together", None)


def test_without_a_pose_the_commanded_travel_is_bounded():
    cell = moving(max_travel_m=0.05)
    cell.run(5, DOWN)
    assert -0.05 - 1e-9 <= cell.pose.position_m[2] < -0.049


@pytest.mark.parametrize("first_seed", range(0, 1000, 250))
def test_no_fault_sequence_gets_a_command_past_the_limits(first_seed):
    moved = 0
    for seed in range(first_seed, first_seed + 250):
        rng, limits = np.random.default_rng(seed), GateLimits(workspace_m=BOX)
        gate = CommandGate(limits, True)
        pose = Pose(rng.uniform(-0.045, 0.045, 3))
        last = np.zeros(6)
        now_s = 0.0
        heard_s = dict.fromkeys(("command", "wrench", "pose"), -9.0)
        enabled = False
        overloaded = False
        for _ in range(8):
            fault = rng.choice(
                ["none"] * 6 + ["nan", "rival", "force", "late", "early", "off", "stall", *heard_s]
            )
            wanted = rng.normal(size=6) * 10.0 ** rng.integers(-2, 4)
            if fault == "off" or not overloaded:
                gate.enable(enabled := fault != "off")
            for _ in range(rng.integers(1, 25)):
                now_s += (step_s := 0.3 if fault == "stall" else rng.uniform(0.005, 0.02))
                pose = pose.moved(*last.reshape(2, 3) * min(step_s, 0.02))
                heard_s |= {name: now_s for name in heard_s if name != fault}
                if fault != "wrench":
                    overloaded = fault == "force"
                    enabled &= not overloaded
                    gate.sense_wrench(np.array([0, 31.0 * overloaded, 0, 0, 0, 0]), now_s, now_s)
                if fault != "pose":
                    gate.sense_pose(pose, now_s)
                if fault != "command":
                    heard_s["command"] += {"late": -1, "early": 1}.get(fault, 0)
                    spoilt = np.where(
                        np.arange(6) == rng.integers(6), rng.choice([np.nan, np.inf]), wanted
                    )
                    gate.command(
                        Command("a", heard_s["command"], spoilt if fault == "nan" else wanted),
                        now_s,
                    )
                if fault == "rival":
                    gate.command(Command("b", now_s, -wanted), now_s)
                output = gate.step(now_s)
                twist = output.twist
                if (
                    not enabled
                    or fault in ("nan", "rival")
                    or any(abs(now_s - s) > 0.1 for s in heard_s.values())
                ):
                    assert output.stopped
                assert not (output.stopped and twist.any())
                sizes, gains = (
                    np.linalg.norm(v.reshape(2, 3), axis=1)
                    for v in (twist, np.maximum(abs(twist) - abs(last), 0))
                )
                assert (sizes <= np.array([0.1, 0.5]) + 1e-9).all()
                assert (gains <= np.array([0.5, 2.0]) * step_s + 1e-9).all()
                last = twist
                assert (
                    np.abs([pose.position_m, (output.target or pose).position_m]).max()
                    <= 0.05 + 1e-9
                )
                moved += twist.any()
    assert moved > 2000


def policy_message(node, twist=DOWN, frame="base_link", **fields):
    stamped = twist_message(twist, header(node.get_clock().now().nanoseconds * 1e-9, frame))
    return EndEffectorCommand(header=stamped.header, twist=stamped.twist, **fields)


def test_the_gate_alone_limits_stops_explains_and_stops_again_on_shutdown(ros):
    twists, states = ros.listen(TwistStamped, "twist_cmd"), ros.listen(String, "command_gate/state")
    sending = {"twist": DOWN * 100, "frame": "base_link"}
    force_n = [0.0]

    def speed():
        return np.linalg.norm(xyz(twists[-1].twist.linear)) if twists else 0.0

    with process("run", "command_gate") as child:
        commands = ros.publisher(EndEffectorCommand, "end_effector_command")
        wrenches = ros.publisher(WrenchStamped, "wrench")

        def send():
            wrenches.publish(
                wrench_message([*force_n, 0, 0, 0, 0, 0], header(time.time(), "wrist"))
            )
            commands.publish(policy_message(ros.node, **sending))

        ros.node.create_timer(0.01, send)
        ros.graph.spin_for(0.5)
        assert not twists
        assert ros.call("command_gate/enable", SetBool, data=True).success
        ros.wait(lambda: speed() == pytest.approx(0.1))
        assert twists[-1].header.frame_id == "base_link"
        for change, cause in (
            ({"frame": "moon"}, "no frame 'moon'"),
            ({"twist": DOWN * np.nan}, "not finite"),
        ):
            sending |= change
            ros.wait(lambda cause=cause: states and cause in states[-1].data and speed() == 0)
            sending |= {"twist": DOWN, "frame": "base_link"}
            ros.wait(lambda: speed() > 0)
        force_n[0] = 50.0
        ros.wait_for_status("command_gate", "too much force")
        force_n[0] = 0.0
        ros.graph.spin_for(0.7)
        assert speed() == 0
        assert ros.call("command_gate/enable", SetBool, data=True).success
        ros.wait(lambda: speed() > 0)
        assert not interrupt(child).count("Traceback")
        ros.wait(lambda: speed() == 0)


def test_a_stop_keeps_a_squeeze_and_ends_an_opening(ros):
    nodes, sending = ros.start("simulation"), {"gripper_opening_m": 0.0}
    world, gate = nodes["gripper"].world, nodes["command_gate"]
    commands = ros.publisher(EndEffectorCommand, "end_effector_command")
    ros.node.create_timer(
        0.01,
        lambda: commands.publish(
            policy_message(
                gate, DOWN * 0, source="test", move_gripper=True, gripper_effort_n=15.0, **sending
            )
        ),
    )
    ros.call("command_gate/enable", SetBool, data=True)
    ros.wait(lambda: gate.status()["gripper"] == "stalled on an object")
    ros.call("command_gate/enable", SetBool, data=False)
    held_m, sending["gripper_opening_m"] = world.opening_m, 0.08
    ros.graph.spin_for(0.5)
    assert world.opening_m == held_m < 0.028
    ros.call("command_gate/enable", SetBool, data=True)
    ros.wait(lambda: world.opening_m > 0.033)
    ros.call("command_gate/enable", SetBool, data=False)
    ros.graph.spin_for(1.5)
    assert world.opening_m < 0.06
