"""The heap simulator, the segmenter and the classifier."""

import csv
import math
from functools import cache

import cv2
import numpy as np
import pytest
import trimesh
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import Image
from support import DATA, DepthCamera, heap_view, needs_data, refusal, tactile
from tactile_manipulation.msg import SeenObjects

from tactile_core.depth import Intrinsics
from tactile_core.errors import TactileError
from tactile_core.geometry import quaternion_from_matrix, rotation_matrix
from tactile_core.images import image_array
from tactile_core.support import find_support
from tactile_perception import ObjectClassifier, ObjectSegmenter
from tactile_sim.depth_sensor import DepthSensor
from tactile_sim.objects.catalogue import SPLITS, Catalogue, load_shape, mesh_files, split_of
from tactile_sim.objects.examples import scene_example
from tactile_sim.objects.layouts import LAYOUTS, arrange, lay_out
from tactile_sim.objects.paint import Paint, photograph
from tactile_sim.objects.shapes import MAKERS, block, box, hull
from tactile_sim.objects.staging import Staging
from tactile_sim.objects.world import HeapWorld
from tactile_sim.raster import looking_at, render
from tactile_tools.scoring.classifying import write_pictures
from tactile_tools.scoring.segmentation import coco_masks, coco_scores, overlap_scores
from tactile_tools.training.shards import simulated_shards

LENS = Intrinsics(525, 525, 319.5, 239.5)
segmenter = cache(ObjectSegmenter)


def test_matrices_become_their_quaternions():
    turns = Rotation.concatenate(
        [Rotation.random(50, rng=0), Rotation.from_rotvec(math.pi * np.eye(3))]
    )
    for matrix in turns.as_matrix():
        assert np.allclose(rotation_matrix(quaternion_from_matrix(matrix)), matrix)


@pytest.mark.parametrize("tilt_rad", [0, 0.5, 1.04])
def test_rendered_depth_lies_on_the_bodies_and_shows_their_table(tilt_rad):
    pose = looking_at(np.zeros(3), 0.7, tilt_rad, 1.0, 0.1)
    table = hull(block((9, 9, 1), (0, 0, -0.5)))
    depth_m, seen = render([table, hull(block([0.1] * 3, (0, 0, 0.05)))], pose, LENS, (640, 480))
    y, x = np.indices(depth_m.shape)
    points_m = pose.apply(LENS.points_m(x, y, depth_m))
    assert np.abs(points_m[seen == 0][:, 2]).max() < 1e-4
    assert np.allclose(np.abs(points_m[seen == 1] - (0, 0, 0.05)).max(1), 0.05, atol=1e-4)
    support = find_support(DepthSensor().read(depth_m, 525, np.random.default_rng(0)), LENS)
    assert (pose.rotation @ support.up)[2] > math.cos(0.02)
    assert support.distance_m == pytest.approx(pose.position_m[2], abs=0.006)


def test_the_sensor_casts_shadows_on_one_side_and_reads_in_steps():
    depth_m = np.ones((60, 200), np.float32)
    depth_m[:, 80:120] = 0.8
    quiet = DepthSensor(noise_m=0.002, warp_m=0, jitter_px=0, edge_loss=0, holes=0)
    read_m = quiet.read(depth_m, 525, np.random.default_rng(0))
    assert (read_m[:, 72:79] == 0).all()
    assert (read_m[:, 122:] > 0).all()
    assert np.diff(np.unique(read_m[:, 122:])).min() > 0.0019


@pytest.mark.parametrize("layout", LAYOUTS)
def test_objects_come_to_rest_on_the_table(layout):
    rng = np.random.default_rng(1)
    world = HeapWorld(arrange(rng, Catalogue(), layout, 12, layout == "heap"), rng)
    lowest_m = [triangles[..., 2].min() for triangles in world.triangles_m()]
    assert len(lowest_m) >= 11
    assert -0.003 < min(lowest_m) < 0.001


def test_scenes_are_seeded_split_and_resumed(tmp_path):
    def make(seed):
        return scene_example(Catalogue(), False, seed)

    first = simulated_shards(make, [3], tmp_path)
    assert np.array_equal(first["depth_mm"][0], make(3)["depth_mm"])
    assert np.array_equal(simulated_shards(None, [3], tmp_path)["labels"], first["labels"])
    sizes = {tuple(Catalogue(split).draw(Catalogue(split).generator(0)).size_m) for split in SPLITS}
    assert len(sizes) == 3


def test_users_meshes_keep_their_size_and_their_hollows(tmp_path):
    trimesh.creation.annulus(30, 35, 40).export(tmp_path / "Ring in mm.STL", "stl")
    shape = load_shape(mesh_files([tmp_path])[0])
    assert np.allclose(shape.size_m, (0.07, 0.07, 0.04), atol=1e-3)
    assert not any(
        trimesh.convex.convex_hull(part).bounding_box.bounds.prod(0).max() < -1e-4
        for part in shape.parts_m
    )
    (tmp_path / "bad.obj").write_text("not a mesh")
    assert "bad.obj" in refusal("train", "segmenter", tmp_path, "--out", tmp_path / "out")


@needs_data
def test_no_mesh_is_on_two_sides_of_the_split():
    files = mesh_files([DATA / "meshes"])
    assert {split_of(path) for path in files} == set(SPLITS)
    assert all(0.015 < load_shape(path).size_m.max() < 0.41 for path in files[::30])


def test_the_scores_know_right_from_wrong():
    truth = np.zeros((20, 20), int)
    truth[:10, :10], truth[10:, 10:] = 1, 2
    assert overlap_scores(3 * truth, truth) == (1, 1, 1)
    assert overlap_scores(truth > 0, truth) == (0.5, 0.5, 0.5)
    wanted = coco_masks(truth, {1: 1, 2: 1}, 0)
    assert coco_scores(wanted, wanted)["ap"] == 100
    assert coco_scores(wanted, coco_masks(truth, {1: 1}, 0))["ar"] == 50


def test_heaps_are_segmented_far_better_than_by_clustering():
    scores = tactile("score", "segment", "--episodes", 8, "--seed", 700)
    assert scores["segmenter"]["ap"] > 10 + max(
        scores[name]["ap"] for name in ("euclidean_clustering", "region_growing")
    )


def test_sixteen_touching_groceries_come_apart():
    measures = []
    for seed in range(4):
        rng = np.random.default_rng(seed)
        world = HeapWorld(
            arrange(rng, Catalogue("test", (), ("box", "cylinder")), "pack", 16, False, 2.2), rng
        )
        view = Staging(max_tilt_rad=0.9, distances_m=(0.8, 1.1)).view(rng, world)
        depth_m, truth = view.capture(world, rng)
        measures.append(
            overlap_scores(segmenter().segment(depth_m, view.lens).labels, truth * (depth_m > 0))[2]
        )
    assert np.mean(measures) > 0.85


def test_objects_describe_their_masks_at_any_size():
    depth_m, lens, _ = heap_view()
    for zoom in (0.5, 1, 2.5):
        size_px = (round(640 * zoom), round(480 * zoom))
        sized_m = cv2.resize(depth_m, size_px, interpolation=cv2.INTER_NEAREST)
        camera = lens.resized((640, 480), size_px)
        found = segmenter().segment(np.where(sized_m > 0, sized_m, np.inf), camera)
        assert 7 <= len(found.objects) <= 14
        assert not found.labels[sized_m == 0].any()
        assert [seen.score for seen in found.objects] == sorted(
            (seen.score for seen in found.objects), reverse=True
        )
        for seen in found.objects:
            y, x = np.nonzero(mask := found.labels == seen.label)
            assert (seen.box_px, seen.area_px) == (
                cv2.boundingRect(mask.view(np.uint8)),
                mask.sum(),
            )
            assert np.allclose(
                seen.centroid_m, camera.points_m(x, y, sized_m[mask]).mean(0), atol=1e-4
            )


def test_nothing_is_found_in_nothing_and_bad_depth_is_refused():
    lone = np.zeros((480, 640), np.float32)
    lone[200, 300] = 0.7
    for depth_m in (
        np.full((480, 640), np.nan, np.float32),
        np.full((480, 640), 0.7, np.float32),
        lone,
    ):
        assert not segmenter().segment(depth_m, LENS).objects
    with pytest.raises(TactileError, match="scale is wrong"):
        segmenter().segment(np.full((480, 640), 700.0), LENS)


@needs_data
def test_real_tabletops_are_segmented():
    scores = tactile("score", "segment", "--data", DATA / "depth" / "scenes.csv")
    assert scores["scenes"] == 45
    assert scores["segmenter"]["f_measure"] >= 0.95


def test_the_node_and_the_command_agree_with_python(ros, tmp_path):
    depth_m, lens, _ = heap_view()
    expected = segmenter().segment(depth_m, lens)
    objects, labels = ros.listen(SeenObjects, "objects"), ros.listen(Image, "objects/labels")
    ros.start("objects")
    DepthCamera(ros, depth_m, lens)
    ros.wait(lambda: objects and labels)
    assert np.array_equal(image_array(labels[0]), expected.labels)
    assert [seen.area_px for seen in objects[0].objects] == [
        seen.area_px for seen in expected.objects
    ]
    cv2.imwrite(str(file := tmp_path / "depth.PNG"), np.round(depth_m * 1000).astype(np.uint16))
    assert "intrinsics:=" in refusal("eval", file, "--out", tmp_path / "out")
    summary = tactile(
        "eval",
        file,
        "--out",
        tmp_path / "out",
        f"intrinsics:={lens.fx},{lens.fy},{lens.cx},{lens.cy}",
    )
    assert summary["objects"]["found"] == len(expected.objects)
    assert float(next(csv.DictReader((tmp_path / "out" / "grasps.csv").open()))["quality"]) > 0.8
    assert cv2.imread(str(tmp_path / "out" / "objects.png")).shape == (480, 640, 3)


@pytest.mark.parametrize("architecture", ["votes", "mask-rcnn"])
def test_a_segmenter_trains_exports_and_runs(tmp_path, architecture):
    scores = tactile(
        "train",
        "segmenter",
        "--architecture",
        architecture,
        "--simulated",
        1,
        "--steps",
        2,
        "--out",
        tmp_path,
    )
    assert scores["objects"] > 0
    depth_m, lens, _ = heap_view()
    assert (
        ObjectSegmenter(segmenter_model=tmp_path / "segmenter.onnx")
        .segment(depth_m, lens)
        .labels.shape
        == depth_m.shape
    )


def test_a_few_pictures_teach_the_classifier_and_the_planner_takes_that_one(ros, tmp_path):
    from tactile_manipulation.srv import PlanGrasps

    rng = np.random.default_rng(0)
    shapes = [box((0.04, 0.06, 0.03)), MAKERS["bottle"](rng), box((0.04, 0.06, 0.03))]
    colours = {"Red box": (220, 40, 40), "bottle": (50, 200, 60), "blue box": (40, 60, 230)}
    paints = [Paint(np.array([rgb, rgb]), np.zeros((2, 3)), 0.5) for rgb in colours.values()]
    for name, shape, paint in zip(colours, shapes, paints, strict=True):
        write_pictures(tmp_path / "things" / name, shape, paint, rng)
    photo = np.full((200, 300, 3), 230, np.uint8)
    cv2.circle(photo, (150, 100), 50, (0, 200, 220), -1)
    (tmp_path / "things" / "lemon").mkdir()
    cv2.imwrite(str(tmp_path / "things" / "lemon" / "IMG_1.JPG"), photo)
    scores = tactile(
        "train",
        "classifier",
        tmp_path / "things",
        "--from",
        "scratch",
        "--steps",
        400,
        "--out",
        tmp_path,
    )
    assert scores["accuracy_on_those_pictures"] > 0.9
    world = HeapWorld(lay_out(rng, shapes, "scatter", False), rng)
    view = Staging().view(rng, world)
    (depth_m, truth), rgb = view.capture(world, rng), photograph(world, view, paints, rng)
    found = ObjectClassifier(model := tmp_path / "classifier.onnx").named(
        rgb, segmenter().segment(depth_m, view.lens)
    )
    assert {
        seen.name: np.median(truth[found.labels == seen.label])
        for seen in found.objects
        if seen.name
    } == dict(zip(colours, (1, 2, 3), strict=True))
    ros.start("grasp", classifier_model=model)
    DepthCamera(ros, depth_m, view.lens, rgb)
    ros.wait(lambda: ros.call("grasp_planner/plan", PlanGrasps).success)
    for grasp in ros.call("grasp_planner/plan", PlanGrasps, object_name="red BOX").grasps.grasps:
        assert truth[round(grasp.center_px[1]), round(grasp.center_px[0])] == 1
    assert "No lemon" in ros.call("grasp_planner/plan", PlanGrasps, object_name="lemon").message
    assert (
        "Did you mean 'bottle'"
        in ros.call("grasp_planner/plan", PlanGrasps, object_name="botle").message
    )
