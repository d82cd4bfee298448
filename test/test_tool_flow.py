"""ToolFlowNet: the SVD layer, the tasks, and the way from bags to a robot."""

import gymnasium
import numpy as np
import pytest
import torch
import trimesh
from gymnasium.utils.env_checker import check_env
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import String
from support import refusal, tactile
from tactile_manipulation.msg import EndEffectorCommand

from manipulation_policies.tool_flow.network import rigid_motion
from manipulation_policies.tool_flow.policy import ToolFlowPolicy
from manipulation_policies.tool_flow.rigid import rigid_fit
from manipulation_policies.tool_flow.training import VARIANTS
from tactile_core.clouds import labelled_points
from tactile_core.errors import TactileError
from tactile_core.messages import cloud_message
from tactile_perception.tool_cloud.labeller import ToolCloudLabeller
from tactile_sim.tool_use.env import TASKS, ToolUseEnv, make_world
from tactile_sim.tool_use.world import LENS
from tactile_tools.demos.stage import staged
from tactile_tools.scoring.tool_use import tool_of

RNG = np.random.default_rng(0)
TOOLS = {
    "solid": RNG.normal(size=(20, 3)),
    "flat": RNG.normal(size=(20, 3)) * (1, 1, 0),
    "symmetric": np.concatenate([np.eye(3), -np.eye(3)]),
    "collinear": np.outer(np.arange(6.0), (1, 2, 3)),
    "one point": np.ones((4, 3)),
}


def test_the_fit_is_scipys_and_never_a_reflection():
    for _ in range(50):
        points, flow = RNG.normal(size=(2, 12, 3)) * [[[1]], [[RNG.choice((0.1, 3))]]]
        moved = points + flow
        expected = Rotation.align_vectors(moved - moved.mean(0), points - points.mean(0))[
            0
        ].as_matrix()
        rotation, travel = rigid_fit(points, flow)
        assert np.allclose(rotation, expected, atol=1e-6)
        assert np.allclose((points @ rotation.T + travel).mean(0), moved.mean(0))
        batched = rigid_motion(torch.tensor(points)[None], torch.tensor(flow)[None])
        assert np.allclose(batched[0][0], rotation) and np.allclose(batched[1][0], travel)
    for points in TOOLS.values():
        assert np.linalg.det(rigid_fit(points, points * (0, 0, -2))[0]) == pytest.approx(1)


@pytest.mark.parametrize("name", TOOLS)
def test_gradients_are_right_where_defined_and_always_finite(name):
    points = torch.tensor(TOOLS[name])[None]
    for size in (0.0, 0.1):
        flow = (size * torch.tensor(RNG.normal(size=points.shape))).requires_grad_()
        rotation, travel = rigid_motion(points, flow)
        ((rotation * torch.arange(9.0).view(3, 3)).sum() + travel.sum()).backward()
        assert flow.grad.abs().max() < 1e4
        if name in ("solid", "flat", "symmetric"):
            assert torch.autograd.gradcheck(lambda flow: rigid_motion(points, flow), [flow])


def test_a_rod_that_only_shifts_is_not_spun():
    assert np.allclose(rigid_fit(TOOLS["collinear"], np.ones((6, 3)))[0], np.eye(3), atol=1e-4)


@pytest.mark.filterwarnings("ignore:.*WARN")
def test_the_tasks_are_gymnasium_environments():
    check_env(gymnasium.make("tactile/scoop-6d-v0").unwrapped, skip_render_check=True)
    world = make_world("pour-3d", 0)
    world.step(np.ones(6))
    assert world.tool.position_m[1] == pytest.approx(0, abs=1e-4)
    assert world.model.nbody - 2 >= 100


@pytest.mark.parametrize("task", TASKS)
def test_the_shipped_policy_succeeds_where_blind_replay_fails(task):
    words = ("score", task, "--seed", 700, "--episodes")
    assert tactile(*words, 1, "point_noise_m:=0.002", "hidden_share:=0.33")["success_rate"] == 1
    if task.endswith("6d"):
        assert tactile(*words, 8, "--policy", "blind")["success_rate"] < 0.3


def test_it_stops_for_too_few_points_or_a_flow_that_is_not_rigid():
    seen = ToolUseEnv("pour-6d").reset(seed=1)[0]
    points_m = seen["points_m"]
    labels = seen["labels"]
    tool = tool_of(seen)
    policy = ToolFlowPolicy("POUR-6D")
    assert policy.act(points_m, labels, tool).twist[0] > 0
    with pytest.raises(TactileError, match="too few tool points"):
        policy.act(points_m[490:], labels[490:], tool)
    with pytest.raises(TactileError, match="too few target points"):
        policy.act(points_m[:500], labels[:500], tool)
    with pytest.raises(TactileError, match="far from rigid"):
        policy.act(points_m * 20, labels, tool)


@pytest.mark.parametrize("target", ["colour", "box", "object"])
def test_the_labeller_finds_the_target_and_leaves_the_tool_out(tmp_path, target):
    world = make_world("pour-6d", 3)
    trimesh.Trimesh(**trimesh.triangles.to_kwargs(world.tool_m * 1000)).export(
        mesh := tmp_path / "cup.stl"
    )
    rgb, depth_m = world.photograph()
    corners_m = world.scenery_m()[0].reshape(-1, 3)
    settings = {
        "tool_mesh": mesh,
        "target": target,
        "target_box_m": (-0.3, -0.4, 0.005, 0.9, 0.4, 0.4),
    }
    with pytest.raises(TactileError, match="mesh_scale"):
        ToolCloudLabeller(**settings)
    world.data.xpos[2:] = -1  # the beads are neither
    rgb, depth_m = world.photograph()
    points_m, labels = ToolCloudLabeller(**settings, mesh_scale=0.001).label(
        depth_m, LENS, rgb, world.camera, world.tool
    )
    assert np.abs(world.tool.inverse().apply(points_m[labels == 1])[:, :2]).max() < 0.045
    inside = (points_m[labels == 2] > corners_m.min(0) - 0.002) & (
        points_m[labels == 2] < corners_m.max(0) + 0.002
    )
    assert len(inside) > 300
    assert inside.all(1).mean() > 0.98


def test_the_node_is_idle_until_started_and_stops_on_a_bad_cloud(ros):
    commands = ros.listen(EndEffectorCommand, "end_effector_command")
    clouds = ros.listen(PointCloud2, "labelled_points")
    states = ros.listen(String, "tool_flow/state")
    ros.start("scoop")
    ros.wait(lambda: len(clouds) > 3)
    assert not commands
    ros.wait(lambda: ros.call("tool_flow/start").success)
    ros.wait(lambda: commands)
    points_m, labels = labelled_points(clouds[-1])
    few = cloud_message(
        np.column_stack([points_m, labels])[495:], ("x", "y", "z", "label"), clouds[-1].header
    )
    publisher = ros.publisher(PointCloud2, "labelled_points")
    ros.wait(lambda: publisher.publish(few) or states[-1].data.startswith("stopped"))
    ros.wait_for_status("tool_flow", "stopped")
    count = len(commands)
    ros.graph.spin_for(0.3)
    assert len(commands) == count
    assert commands[-1].twist.linear.x == 0


def test_from_recorded_bags_to_a_policy_that_scoops(tmp_path):
    with staged("scoop", tmp_path / "bags" / "first", {"demonstrate": True, "seed": 4}) as stage:
        stage.wait(lambda: stage.nodes["tool_world"].world.succeeded)
        stage.wait_s(0.5)
    assert "task:=" in refusal("train", "tool-flow", "--out", tmp_path)
    scores = tactile(
        "train", "tool-flow", tmp_path / "bags", "--steps", 700, "--out", tmp_path / "model"
    )
    assert scores["steps_shown"] > 40
    model = f"tool_flow_model:={tmp_path / 'model' / 'tool-flow.onnx'}"
    compared = tactile(
        "eval", tmp_path / "bags" / "first", "--out", tmp_path / "eval", model, "tasks:="
    )["tool_flow"]
    assert compared["mean_error_m_s"] < 0.4 * compared["recorded_speed_m_s"]
    assert (
        tactile("demo", "scoop", "--out", tmp_path / "demo", model, "seed:=4")["outcome"]
        == "succeeded"
    )
    assert "image/gif" in (tmp_path / "demo" / "report.html").read_text()


def test_the_pouring_demo_closes_the_loop(tmp_path):
    assert tactile("demo", "pour", "--out", tmp_path)["outcome"] == "succeeded"


@pytest.mark.parametrize("variant", VARIANTS[1:])
def test_the_papers_variants_train(tmp_path, variant):
    words = (
        "train",
        "tool-flow",
        "task:=scoop-4d",
        "--architecture",
        variant,
        "--simulated",
        1,
        "--steps",
        3,
    )
    assert tactile(*words, "--out", tmp_path)["simulated_unseen"]["episodes"] == 1
