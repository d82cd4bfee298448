import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from sensor_msgs.msg import PointCloud2
from std_srvs.srv import SetBool
from support import process, tactile

import tactile_sim.workcell.env  # noqa: F401
from tactile_core.clouds import cloud_points
from tactile_core.geometry import limited
from tactile_perception import TactileProcessor
from tactile_sim.workcell.world import Workcell
from tactile_tools.rig import load_rig


def move_to(world, position_m):
    for _ in range(400):
        error_m = position_m - world.tool.position_m
        world.controller.command_twist(np.append(limited(5 * error_m, 0.15), [0, 0, 0]))
        world.step(0.02)
        if np.abs(error_m).max() < 3e-4:
            return
    raise AssertionError("The arm did not arrive.")


def test_the_arm_lifts_a_ball_that_both_gels_and_the_wrist_feel():
    world = Workcell(1)
    gels = {
        side: TactileProcessor("gelsight_mini", tip.frame(world.data))
        for side, tip in world.fingertips.items()
    }
    empty_n = np.mean([world.wrench() for _ in range(200)], 0)
    ball_m = world.data.body("ball").xpos.copy()
    above_m = ball_m + np.array([0, 0, 0.12])
    move_to(world, above_m)
    move_to(world, ball_m + np.array([0.002, 0, 0]))
    world.command_gripper(0, 4)
    world.step(1.5)
    move_to(world, above_m)
    world.step(0.5)
    assert world.data.body("ball").xpos[2] > 0.13
    assert np.mean([world.wrench() for _ in range(200)], 0)[2] - empty_n[2] == pytest.approx(
        0.08 * 9.81, abs=0.05
    )
    left, right = (
        gels[s].process(tip.frame(world.data), 0).contacts[0] for s, tip in world.fingertips.items()
    )
    assert (left.center_m[0], right.center_m[0]) == pytest.approx((0.002, -0.002), abs=7e-4)


def test_the_environment_keeps_to_gymnasiums_rules_and_rewards_a_gentle_touch():
    check_env(gymnasium.make("tactile/GuardedMove-v0").unwrapped, skip_render_check=True)
    env = gymnasium.make("tactile/GuardedMove-v0", images=False)
    for speed, expected in ((0.2, 1), (1.0, -1)):
        env.reset(seed=0)
        rewards = (env.step(np.float32([0, 0, -speed, 0, 0, 0, 1]))[1] for _ in range(200))
        assert next(filter(None, rewards)) == expected


def test_the_robot_rig_differs_from_the_simulated_one_only_in_its_drivers():
    simulated, real = (
        {node.path: node.kind for node in load_rig(rig).nodes} for rig in ("workcell", "robot")
    )
    assert set(simulated) - set(real) == {"workcell"}
    assert {real[path] for path in set(real) - set(simulated)} == {
        "gel_driver",
        "force_torque",
        "realsense",
    }


def test_the_cloud_of_the_camera_lies_on_the_table(ros):
    clouds = ros.listen(PointCloud2, "points")
    ros.start(
        "workcell",
        target_frame="base_link",
        **{"cloud.workspace_m": "[0.7, -0.2, -1, 0.9, 0.2, 1]"},
    )
    ros.wait(lambda: clouds)
    points_m, rgb = cloud_points(clouds[-1])
    assert (clouds[-1].header.frame_id, len(points_m) > 5000) == ("base_link", True)
    assert np.abs(points_m[:, 2]).mean() < 0.002
    assert (rgb[:, 0] > rgb[:, 2]).all()


@pytest.mark.parametrize("follows", ["twist", "pose"])
def test_killing_a_policy_in_mid_motion_stops_the_arm(ros, follows):
    nodes = ros.start(
        "workcell", follows=follows, publish_pose=follows == "pose", gel_fps=0, camera_fps=0
    )
    world = nodes["workcell"].world
    ros.wait(lambda: world.data.time > 0.5)
    ros.insist("wrench/zero")
    words = [
        "-r",
        "__node:=victim",
        "-p",
        "use_sim_time:=true",
        "-p",
        "approach_speed_m_s:=0.03",
        "-p",
        "stale_after_s:=2.0",
    ]
    with process("node", "guarded_move", "--ros-args", *words) as policy:
        ros.insist("command_gate/enable", SetBool, data=True)
        ros.insist("victim/start")
        ros.wait(lambda: world.tool.position_m[2] < 0.22)
        policy.kill()
        killed_m = world.tool.position_m
    ros.graph.spin_for(0.7)
    rest_m = world.tool.position_m
    ros.graph.spin_for(0.5)
    assert np.linalg.norm(rest_m - killed_m) < 0.006
    assert np.linalg.norm(world.tool.position_m - rest_m) < 1e-4


def test_the_guarded_move_demo_touches_gently_and_its_bag_evaluates(tmp_path):
    result = tactile(
        "demo", "guarded-move", "--out", tmp_path / "demo", "approach_speed_m_s:=0.02", "gel_fps:=5"
    )
    assert (result["outcome"], 3 < result["peak_force_n"] < 40) == ("touched", True)
    summary = tactile(
        "eval", tmp_path / "demo" / "bag", "--out", tmp_path / "eval", "voxel_m:=0.02"
    )
    assert sorted(summary["streams"]) == ["/left/image_raw", "/right/image_raw"]
    assert summary["wrench"]["contact_events"] >= 1
    assert summary["cloud"]["clouds"] > 20


def test_scoring_tells_the_guarded_move_from_a_blind_one():
    rates = [
        tactile("score", "guarded-move", "--episodes", 1, "--policy", p)["success_rate"]
        for p in ("default", "off")
    ]
    assert rates == [1.0, 0.0]
