"""The grasp metric, the planner and its node."""

import csv
import math
from dataclasses import replace
from functools import cache

import cv2
import numpy as np
import pytest
from scipy.spatial import ConvexHull
from sensor_msgs.msg import RegionOfInterest
from support import DATA, DepthCamera, heap_view, needs_data, tactile
from tactile_manipulation.msg import GraspQuality, Grasps
from tactile_manipulation.srv import PlanGrasps, ScoreGrasps

from tactile_core.depth import Intrinsics
from tactile_core.errors import TactileError
from tactile_core.jaws import ANGLES_RAD, Gripper
from tactile_core.messages import header, image_message
from tactile_perception import GraspPlanner
from tactile_perception.grasping.results import Grasp
from tactile_sim.objects.furniture import Bin
from tactile_sim.objects.labels import label_grasps
from tactile_sim.objects.quality import PATCH_RADIUS_M, TORQUE_ARM_M, ferrari_canny
from tactile_sim.objects.shapes import block, hull, sphere
from tactile_sim.raster import looking_at, render
from tactile_tools.depth_files import read_depth_m

planner = cache(GraspPlanner)
TABLE = hull(block((4, 4, 0.1), (0, 0, -0.05)))


def leaning(first_rad, second_rad):
    return np.array(
        [
            [math.cos(first_rad), math.sin(first_rad), 0],
            [-math.cos(second_rad), 0, math.sin(second_rad)],
        ]
    )


def hull_radius(span_m, normals, friction):
    wrenches = []
    for x_m, normal in zip((-span_m / 2, span_m / 2), normals, strict=True):
        first, second = np.linalg.svd(normal[None])[2][1:]
        for angle in np.arange(24) * math.tau / 24:
            force = normal + friction * (math.cos(angle) * first + math.sin(angle) * second)
            wrenches.append([*force, *np.cross((x_m, 0, 0), force) / TORQUE_ARM_M])
        for sign in (1, -1):
            torque = np.cross((x_m, 0, 0), normal) + sign * friction * PATCH_RADIUS_M * normal
            wrenches.append([*normal, *torque / TORQUE_ARM_M])
    return max(-ConvexHull(wrenches, qhull_options="QJ").equations[:, -1].max(), 0)


def test_the_metric_is_the_radius_of_the_wrench_hull():
    rng = np.random.default_rng(0)
    for span_m, friction, *angles_rad in rng.uniform(
        (0.01, 0.3, -0.6, -0.6), (0.09, 0.9, 0.6, 0.6), (25, 4)
    ):
        normals = leaning(*angles_rad)
        assert ferrari_canny(span_m, normals, friction) == pytest.approx(
            hull_radius(span_m, normals, friction), abs=0.003
        )


def test_force_closure_ends_at_the_friction_cone():
    assert ferrari_canny(0.05, leaning(0, 0), 0.5) == pytest.approx(
        0.5 * PATCH_RADIUS_M / TORQUE_ARM_M, rel=0.05
    )
    assert ferrari_canny(0.05, leaning(math.atan(0.48), 0), 0.5) > 0
    assert ferrari_canny(0.05, leaning(math.atan(0.52), 0), 0.5) == 0


def labelled(triangles_m, mass_kg=0.1):
    loads = np.array([[*triangles_m.mean((0, 1)), mass_kg]])
    places_m, qualities = label_grasps([triangles_m], [], loads, 5000, np.random.default_rng(0))
    return lambda x_m, y_m: qualities[np.abs(places_m - (x_m, y_m)).sum(1).argmin()]


def test_labels_of_shapes_whose_answer_is_known():
    bar = hull(block((0.16, 0.03, 0.04), (0, 0, 0.02)))
    across, at = len(ANGLES_RAD) // 2, labelled(bar)
    assert at(0, 0)[across, 1] > 0.9
    assert not at(0, 0)[[0, across // 2]].any()  # too long, and outside the cone
    assert not labelled(bar, 0.6)(0.068, 0).any()  # it would swing out
    ball = labelled(sphere(0.06).triangles_m + (0, 0, 0.03))(0, 0)
    assert ball[:, 2].min() > 0.7
    assert ball[:, 0].max() < 0.2  # its cap is too steep
    pyramid = hull(np.array([*block((0.06, 0.06, 0), (0, 0, 0)), (0, 0, 0.025)]))
    assert labelled(pyramid)(0, 0).max() < 0.2


def view_of(bodies, distance_m=0.7, focal_px=525.0, tilt_rad=0.0, size_px=(640, 480)):
    pose = looking_at(np.zeros(3), distance_m, tilt_rad, 0 if tilt_rad else math.pi / 2)
    lens = Intrinsics(focal_px, focal_px, (size_px[0] - 1) / 2, (size_px[1] - 1) / 2)
    return render([TABLE, *bodies], pose, lens, size_px)[0].round(3), lens, pose


def bar(width_m, height_m=0.035, at_m=(0, 0)):
    return hull(block((3.2 * width_m, width_m, height_m), (*at_m, height_m / 2)))


@pytest.mark.parametrize("method", ["fcn", "cem"])
@pytest.mark.parametrize(
    "camera",
    [
        {},
        {"distance_m": 0.35},
        {"distance_m": 1.4, "focal_px": 920, "size_px": (1280, 720)},
        {"tilt_rad": 0.8},
    ],
)
def test_a_bar_is_grasped_across_from_above_by_any_camera(method, camera):
    depth_m, lens, seen_from = view_of([bar(0.04)], **camera)
    best = planner(method=method).plan(depth_m, lens).grasps[0]
    pose = seen_from @ best.pose
    assert best.quality > 0.8
    assert 0.044 < best.width_m <= 0.085
    assert (np.abs(pose.position_m - (0, 0, 0.0175)) < (0.045, 0.008, 0.0175)).all()
    assert pose.rotation[2, 2] < -0.99
    assert abs(pose.rotation[1, 1]) > 0.92
    assert np.allclose(lens.points_m(*best.center_px, best.depth_m), best.pose.position_m)


def test_the_grippers_width_needs_no_retraining():
    depth_m, lens, _ = view_of([bar(0.11, 0.08)], 0.9)
    plan = planner().plan(depth_m, lens)
    assert not plan.grasps
    assert plan.reason
    assert sum(plan.removed.values()) > 1000
    assert 0.11 < planner(0.16).plan(depth_m, lens).grasps[0].width_m <= 0.16
    assert planner(0.03).plan(*view_of([bar(0.016, 0.016)], 0.4)[:2]).grasps[0].width_m <= 0.03


def test_no_jaw_lands_on_unmeasured_depth_or_in_a_wall():
    depth_m, lens, _ = view_of([bar(0.04)])
    depth_m[(depth_m > 0.69) & (np.abs(np.arange(480) - 240) < 50)[:, None]] = np.nan
    plan = planner().plan(depth_m, lens)
    assert not plan.grasps
    assert "no reading" in plan.reason
    assert plan.removed["unmeasured_depth"] > 0
    walls = np.concatenate(
        [hull(part) for part in Bin((0.2, 0.15), 0.1, 0, 0.008, 0.002).parts_m()]
    )
    assert "No object" in planner().plan(*view_of([walls])[:2]).reason
    depth_m, lens, seen_from = view_of([walls, bar(0.04, at_m=(0, 0.128)), bar(0.03)])
    grasps = planner().plan(depth_m, lens).grasps
    assert grasps
    for grasp in grasps:
        reach_m = grasp.width_m / 2 + Gripper.finger_thickness_m
        assert (seen_from @ grasp.pose).apply(np.array([[0, reach_m, 0], [0, -reach_m, 0]]))[
            :, 1
        ].max() < 0.152


@pytest.mark.parametrize("margin_px", [0, 20])
def test_what_runs_out_of_view_is_grasped_only_on_request(margin_px):
    depth_m, lens, _ = view_of([bar(0.04, at_m=(0.37 - margin_px * 0.0013, 0))])
    depth_m[:, 640 - margin_px :] = depth_m[:, :margin_px] = 0
    assert "wholly in view" in planner().plan(depth_m, lens).reason
    assert planner().plan(depth_m, lens, np.ones_like(depth_m)).grasps


def test_masks_limit_the_plan_and_bad_input_is_named():
    depth_m, lens, truth = heap_view()
    best = planner().plan(depth_m, lens).grasps
    assert [grasp.quality for grasp in best] == sorted(
        (grasp.quality for grasp in best), reverse=True
    )
    mask = truth != truth[round(best[0].center_px[1]), round(best[0].center_px[0])]
    others = planner().plan(depth_m, lens, mask).grasps
    assert others
    assert all(mask[round(grasp.center_px[1]), round(grasp.center_px[0])] for grasp in others)
    assert "mask" in planner().plan(depth_m, lens, np.zeros_like(mask)).reason
    assert "no reading" in planner().plan(depth_m * 0, lens).reason
    with pytest.raises(TactileError, match="mask's shape"):
        planner().plan(depth_m, lens, mask[::2])


def test_the_callers_grasps_are_scored():
    depth_m, lens, _ = view_of([bar(0.04)])
    good = Grasp((319.5, 239.5), math.pi / 2, 0.685, 0.06)
    bad = [
        replace(good, **change)
        for change in (
            {"angle_rad": 0.0},
            {"width_m": 0.03},
            {"center_px": (100, 100)},
            {"depth_m": 0.6},
            {"depth_m": 0.72},
            {"width_m": 0.2},
        )
    ]
    scored = planner().score(depth_m, lens, [good, *bad])
    assert scored[0].quality > 0.8
    assert [grasp.quality for grasp in scored[1:]] == [0] * len(bad)
    assert planner().score(depth_m, lens, bad[2:3])[0].quality == 0
    assert planner().score(depth_m, lens, []) == ()


def test_boxes_spheres_and_cylinders_are_lifted_in_physics():
    words = ("score", "grasp", "--episodes", 18, "--seed", 700, "kinds:=box,sphere,cylinder")
    scores = tactile(*words)
    assert min(scores["single"]["success_rate"], scores["heap"]["success_rate"]) > 0.88


def test_scoring_tells_the_planner_from_random_grasps():
    # On all kinds of object: almost any antipodal grasp lifts a box or a ball.
    words = ("score", "grasp", "--episodes", 18, "--seed", 700, "--policy")
    ours, random = (tactile(*words, name)["heap"]["success_rate"] for name in ("default", "random"))
    assert ours > random


@needs_data
def test_real_grasps_lie_on_objects_and_the_empty_tote_has_none():
    folder, offered = DATA / "depth", 0
    for row in csv.DictReader((folder / "scenes.csv").open()):
        depth_m = read_depth_m(folder / row["depth"])
        grasps = (
            planner()
            .plan(depth_m, Intrinsics(*(float(row[name]) for name in ("fx", "fy", "cx", "cy"))))
            .grasps
        )
        assert not (grasps and "empty" in row["depth"])
        if grasps and row["foreground"] and row["source"] != "cleargrasp":
            offered += 1
            objects = cv2.dilate(
                cv2.imread(str(folder / row["foreground"]), 0), np.ones((7, 7), np.uint8)
            )
            assert objects[round(grasps[0].center_px[1]), round(grasps[0].center_px[0])], row[
                "depth"
            ]
    assert offered > 35


def test_the_node_publishes_plans_and_scores(ros):
    depth_m, lens, _ = view_of([bar(0.04), bar(0.03, at_m=(0.2, 0))])
    heard = ros.listen(Grasps, "grasps")
    ros.start("grasp", max_age_s=0.5)
    assert "Start the camera" in ros.call("grasp_planner/plan", PlanGrasps).message
    camera = DepthCamera(ros, depth_m, lens)
    ros.wait(lambda: heard)
    best = heard[0].grasps[0]
    assert best.quality == pytest.approx(planner().plan(depth_m, lens).grasps[0].quality)
    box = RegionOfInterest(x_offset=420, y_offset=0, width=220, height=480)
    reply = ros.call("grasp_planner/plan", PlanGrasps, box=box)
    assert reply.success
    assert min(grasp.center_px[0] for grasp in reply.grasps.grasps) > 420
    asked = [
        GraspQuality(pose=best.pose, width_m=best.width_m),
        GraspQuality(center_px=[20.0, 20.0], depth_m=0.69, width_m=0.05),
    ]
    first, second = ros.call("grasp_planner/score", ScoreGrasps, grasps=asked).grasps.grasps
    assert (first.quality > 0.7, second.quality) == (True, 0)
    assert np.allclose(first.center_px, best.center_px, atol=0.01)
    camera.stop()
    ros.graph.spin_for(0.7)
    assert not ros.call("grasp_planner/plan", PlanGrasps).success
    empty = image_message(np.zeros(depth_m.shape, np.uint8), header(0, ""), "mono8")
    own = image_message(depth_m, header(0, "mine"), "32FC1")
    assert ros.call("grasp_planner/plan", PlanGrasps, depth=own).grasps.header.frame_id == "mine"
    assert "mask" in ros.call("grasp_planner/plan", PlanGrasps, depth=own, mask=empty).grasps.reason


@pytest.mark.parametrize("architecture", ["fcn", "gqcnn"])
def test_a_grasp_network_is_fine_tuned_calibrated_and_scored(tmp_path, architecture):
    words = ("--architecture", architecture, "--from", "pretrained", "--simulated", 3, "--steps", 2)
    assert tactile("train", "grasp", *words, "--out", tmp_path)["heap"]["trials"] > 0
    assert '"odds"' in (tmp_path / "grasp.md").read_text()
