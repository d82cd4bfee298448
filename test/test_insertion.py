"""The multimodal representation, and peg insertion through each interface."""

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium.utils.env_checker import check_env
from std_srvs.srv import SetBool
from support import refusal, tactile
from tactile_manipulation.msg import EndEffectorCommand, MultimodalCode

from manipulation_policies.insertion.inputs import action_for, displacement_m
from manipulation_policies.insertion.network import Representation
from manipulation_policies.insertion.objectives import kinematic_flow
from manipulation_policies.insertion.policy import InsertionPolicy
from manipulation_policies.insertion.ros_env import RosPegEnv
from manipulation_policies.insertion.senses import resampled_window
from tactile_core.depth import Intrinsics
from tactile_core.errors import TactileError
from tactile_core.geometry import Pose
from tactile_core.insertion import staged_reward
from tactile_sim.peg.env import PegEnv
from tactile_sim.peg.shapes import OUTLINES_M


def test_every_force_reading_changes_the_code():
    policy, seen = InsertionPolicy(), PegEnv().reset(seed=0)[0]
    untrained = Representation({"force": (32, 6)}, "mlp").eval()
    encoders = (
        lambda wrenches: policy.act(seen | {"wrenches": wrenches}).code,
        lambda wrenches: (
            untrained(torch.tensor(wrenches[None]), torch.ones(1, 1))[0].detach().numpy()
        ),
    )
    for encode in encoders:
        changes = []
        for reading in range(32):
            wrenches = seen["wrenches"].copy()
            wrenches[reading, :3] += 4
            changes.append(np.abs(encode(wrenches) - encode(seen["wrenches"])).max())
        assert min(changes) > 1e-4
        assert changes[-1] > 0.3 * np.median(changes)


@pytest.mark.parametrize("rate_hz", [25, 100, 333, 1000, 7000])
def test_the_window_is_the_same_at_any_rate(rate_hz):
    stamps_s = np.arange(0, 1, 1 / rate_hz)
    window = resampled_window(stamps_s, np.outer(stamps_s, np.arange(6)), 0.9)
    assert np.allclose(window[:, 1], 0.9 - np.arange(32)[::-1] / 200, atol=0.003)


def test_flow_comes_from_kinematics():
    lens, still, far = Intrinsics(100, 100, 49.5, 49.5), Pose(), Pose(np.array([5.0, 0, 0]))
    flow = kinematic_flow(
        np.full((100, 100), 0.5), lens, [still, Pose(np.array([0.01, 0, 0]))], [far, far]
    )
    assert np.allclose(flow, (-2, 0))
    tools = [Pose(np.array([x_m, 0, 0.5])) for x_m in (0, 0.01)]
    flow = kinematic_flow(np.full((100, 100), 0.5), lens, [still, still], tools)
    assert np.allclose(flow[6, 6], (2, 0)) and np.allclose(flow[0, 0], 0)


def test_the_reward_rises_by_stages_and_actions_map_both_ways():
    offsets_m = [(0.1, 0, 0.1), (0.02, 0, 0.01), (0.002, 0, 0.01), (0, 0, -0.01), (0, 0, -0.024)]
    rewards, seated = zip(*(staged_reward(np.array(offset)) for offset in offsets_m), strict=True)
    assert list(rewards) == sorted(rewards)
    assert seated == (False, False, False, False, True)
    assert np.allclose(action_for(displacement_m(actions := np.linspace(-1, 1, 9))), actions)


@pytest.mark.parametrize("shape", OUTLINES_M)
def test_a_peg_enters_only_within_its_clearance(shape):
    for aside_m, enters in ((0.0, True), (0.002, False)):
        env = PegEnv(False, shapes=[shape], clearances_m=[0.0005], spread_m=0.01)
        env.reset(seed=1)
        ends = [env.step(env.world.demonstrated_m(np.array([aside_m, 0])))[2] for _ in range(70)]
        assert any(ends) == enters
        assert enters or env.world.force_n[2] > 2


@pytest.mark.filterwarnings("ignore:.*WARN")
def test_it_is_a_gymnasium_environment_that_hides_the_hole():
    env = gymnasium.make("tactile/Peg-v0").unwrapped
    check_env(env, skip_render_check=True)
    assert set(env.observation_space) == {"rgb", "depth_m", "wrenches", "motion"}


def test_the_policy_inserts_unseen_pegs_into_a_pushed_box_and_a_spiral_does_not():
    words = ("score", "peg", "--episodes", 6, "--seed", 700, "shapes:=square,hexagon")
    scores = tactile(*words, "push_m:=0.02")
    assert (scores["success_rate"], scores["peak_force_n"] < 20) == (1, True)
    assert tactile(*words, "--policy", "spiral")["success_rate"] < 0.5


def test_a_missing_sense_is_borne_and_a_bad_one_refused():
    policy, seen = InsertionPolicy(search=0), PegEnv().reset(seed=0)[0]
    whole = policy.act(seen).displacement_m
    assert (
        policy.act({k: v for k, v in seen.items() if k != "wrenches"}).displacement_m @ whole
        > 0.5 * whole @ whole
    )
    assert (
        policy.act(seen | {"wrenches": np.tile([0, 0, 15.0, 0, 0, 0], (32, 1))}).displacement_m[2]
        > 0
    )
    with pytest.raises(TactileError, match="not finite"):
        policy.act(seen | {"motion": np.full(6, np.nan)})
    assert "peg_model" in refusal("run", "insertion")


def test_from_the_demos_bag_to_a_replay_a_representation_and_a_policy(tmp_path):
    figures = tactile("demo", "peg", "--out", tmp_path, "shapes:=hexagon")
    assert (figures["outcome"], figures["depth_mm"] > 23, figures["peak_force_n"] < 20) == (
        "succeeded",
        True,
        True,
    )
    replay = tactile(
        "eval", tmp_path / "bag", "--out", tmp_path / "eval", "peg_model:=simulated", "tasks:="
    )["insertion"]
    assert replay["steps"] > 40
    words = ("seated:=true", "senses:=rgb,depth,force,pose", "--architecture", "mlp", "--steps", 5)
    assert tactile("train", "multimodal", tmp_path / "bag", *words, "--out", tmp_path / "code")[
        "held_out"
    ]["steps"]
    own = f"representation:={tmp_path / 'code' / 'multimodal.onnx'}"
    tactile("train", "peg", tmp_path / "bag", own, "--steps", 0, "--out", tmp_path / "policy")
    assert InsertionPolicy(peg_model=tmp_path / "policy" / "peg.onnx").encoder.senses == (
        "rgb",
        "depth",
        "force",
        "pose",
    )


def test_trpo_goes_on_from_the_shipped_policy(tmp_path):
    scores = tactile("train", "peg", "--from", "pretrained", "--steps", 1, "--out", tmp_path)
    assert scores["simulated_unseen"]["success_rate"] >= 0.9


def test_the_node_publishes_its_code_and_times_out_behind_a_closed_gate(ros):
    codes = ros.listen(MultimodalCode, "multimodal_code")
    commands = ros.listen(EndEffectorCommand, "end_effector_command")
    nodes = ros.start("peg", time_limit_s=0.5)
    start_m = nodes["workcell"].world.tip_m
    ros.wait(lambda: codes)
    assert not commands
    ros.wait(lambda: ros.call("insertion/start").success)
    ros.wait(lambda: nodes["insertion"].episode.state == "timed out")
    assert commands
    assert np.allclose(nodes["workcell"].world.tip_m, start_m, atol=0.001)


def test_the_environment_over_topics_resets_and_inserts(ros):
    world = ros.start("peg", spread_m=0.02)["workcell"].world
    seated_m = world.tool.position_m - world.offset_m - (0, 0, 0.025)
    with pytest.raises(TactileError, match="seated_m"):
        RosPegEnv(ros.graph)
    ros.wait(lambda: world.data.time > 0.8)
    assert ros.call("wrench/zero").success
    ros.graph.spin_for(0.3)
    assert ros.call("command_gate/enable", SetBool, data=True).success
    policy = InsertionPolicy()
    with RosPegEnv(
        ros.graph, use_sim_time=True, seated_m=seated_m.tolist(), start_height_m=0.03
    ) as env:
        for seed in range(2):
            seen, ended, late = env.reset(seed=seed)[0], False, False
            assert seen in env.observation_space
            assert world.offset_m[2] == pytest.approx(0.03, abs=0.004)
            while not (ended or late):
                seen, reward, ended, late, _ = env.step(policy.act(seen).displacement_m)
            assert (ended, reward) == (True, 10)
    assert world.peak_force_n < 20
