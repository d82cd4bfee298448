"""Cloth corners and bed-making."""

import csv

import cv2
import numpy as np
import pytest
from support import DATA, DepthCamera, needs_data, refusal, tactile
from tactile_manipulation.msg import ClothCorners

from manipulation_policies.bed.choice import Bed, Look, next_pull
from manipulation_policies.bed.policy import BedMaker, BedSettings
from tactile_core.errors import TactileError
from tactile_core.geometry import Pose
from tactile_core.images import write_png
from tactile_core.stamps import seconds
from tactile_drivers.recordings.bags import Bag
from tactile_perception import ClothCornerFinder, Intrinsics
from tactile_sim.cloth.cell import BED_PARAMETER_M, BedCell
from tactile_sim.cloth.sheet import folded_sheet
from tactile_sim.cloth.views import capture, random_view
from tactile_sim.cloth.world import ClothWorld

BED = Bed(BED_PARAMETER_M)


@pytest.fixture(scope="module")
def cell():
    return BedCell(700)


def test_a_blanket_covers_its_bed_until_it_is_disturbed_and_does_not_stretch():
    world = ClothWorld(np.random.default_rng(0))
    lengths_m = np.linalg.norm(np.diff(world.sheet.grid_m, axis=0), axis=2)
    assert world.coverage() > 0.99
    world.disturb()
    assert world.coverage() < 0.95
    world.pinch(corner_m := world.sheet.corners_m[0])
    assert world.holding
    world.carry(corner_m + (1.5, 0, 0.1), 2)
    assert not world.holding
    world.settle()
    assert np.allclose(
        np.linalg.norm(np.diff(world.sheet.grid_m, axis=0), axis=2), lengths_m, rtol=0.1
    )


def test_corners_of_unseen_blankets_are_found():
    scores = tactile("score", "cloth", "--episodes", 6, "--seed", 700)
    assert scores["median_error_px"] < 6
    assert scores["success_rate"] > 0.6


def test_points_are_metric_and_coverage_is_near_the_truth(cell):
    found = ClothCornerFinder().find(cell.depth_m(), cell.view.lens)
    best = found.corners[0]
    assert (
        np.linalg.norm(
            cell.world.sheet.corners_m - cell.view.pose.apply(np.array(best.point_m)), axis=1
        ).min()
        < 0.03
    )
    assert np.allclose(cell.view.lens.pixels(np.array(best.point_m)), best.point_px)
    assert found.coverage == pytest.approx(cell.world.coverage(), abs=0.08)


def test_it_says_when_there_is_no_corner(cell):
    finder, lens = ClothCornerFinder(), Intrinsics(525, 525, 319.5, 239.5)
    bare = finder.find(np.full((480, 640), 1.0, np.float32), lens)
    assert (bare.corners, bare.reason, bare.coverage < 0.05) == ((), "No corner is in view.", True)
    assert "within 1.4 m" in finder.find(cell.depth_m() * 3, cell.view.lens).reason


@needs_data
def test_real_towels_are_picked_at_a_corner():
    assert tactile("score", "cloth", "--data", DATA / "cloth" / "scenes.csv")["success_rate"] >= 0.8


def look(corners_m, first=0.5, second=0.5):
    covered = np.concatenate(
        [np.tile(np.arange(28)[:, None] < 28 * share, 10) for share in (first, second)], 1
    )
    return Look(
        np.reshape(corners_m, (-1, 3)),
        covered,
        BED.points_m(np.random.default_rng(0).random((500, 2))) + (0, 0, 0.01),
    )


def test_it_pulls_again_changes_sides_or_stops():
    near, far, placed = (0, -0.1, 0.01), (0, 0.12, 0.01), (0.36, -0.26, 0)
    pull = next_pull(look([far, near]), BED, [])
    assert (pull.side, tuple(pull.pick_m), pull.place_m[1] < -0.25) == (0, near, True)
    assert tuple(next_pull(look([placed, far], 1), BED, []).pick_m) == far
    assert next_pull(look([placed], 1, 1), BED, []) is None
    assert next_pull(look([], 1, 0.5), BED, []).place_m[1] > 0.25
    assert tuple(next_pull(look([far, near]), BED, [pull]).pick_m) == far


def test_the_maker_needs_a_bed_and_gives_up_if_the_arm_does_not_follow():
    for settings, cause in ((BedSettings(), "bed_m"), (BedSettings(BED_PARAMETER_M), "stale")):
        with pytest.raises(TactileError, match=cause):
            BedMaker(settings).start(0)
    maker = BedMaker(settings)
    maker.sense_tool(Pose(np.ones(3)), 0)
    maker.start(0)
    maker.sense_look(look([(0, 0, 0)]))
    for now_s in np.arange(0, 3, 0.05):
        maker.sense_tool(Pose(np.ones(3)), now_s)
        twist = maker.step(now_s)
    assert (twist, "does not follow" in maker.state) == (None, True)


def test_beds_are_made_in_the_loop_and_over_topics(tmp_path):
    scores = tactile("score", "bed", "--episodes", 2, "--seed", 700)
    assert scores["coverage"] > 0.9 > 0.75 > scores["coverage_before"]
    figures = tactile("demo", "bed", "--out", tmp_path)
    assert (figures["outcome"], figures["coverage"] > 0.9) == ("succeeded", True)
    # How many pulls it takes, and so how many images there are, differs between runs.
    tactile("eval", tmp_path / "bag", "--out", tmp_path / "eval", "tasks:=cloth")
    rows = np.genfromtxt(tmp_path / "eval" / "cloth.csv", delimiter=",", skip_header=1, ndmin=2)
    live = next(Bag(tmp_path / "bag").records(["/cloth"])).decode()
    again_px = rows[rows[:, 0] == seconds(live.header.stamp), 2:4]
    assert np.allclose(again_px[0], live.corners[0].point_px, atol=0.01)


def test_the_node_agrees_with_python(ros, cell):
    depth_m, heard = cell.depth_m(), ros.listen(ClothCorners, "cloth")
    ros.start("cloth")
    DepthCamera(ros, depth_m, cell.view.lens)
    ros.wait(lambda: heard)
    assert np.allclose(
        heard[0].corners[0].point_px,
        ClothCornerFinder().find(depth_m, cell.view.lens).corners[0].point_px,
    )


def test_red_marks_label_a_users_frames(tmp_path):
    rng = np.random.default_rng(0)
    with (tmp_path / "frames.csv").open("w", newline="") as file:
        table = csv.writer(file, delimiter=";")
        table.writerow(["Depth", "Color", "FX", "FY", "CX", "CY"])
        for n in range(10):
            view = random_view(rng, (2, 2), (640, 480), 0.2)
            depth_m, _, corners_px = capture(folded_sheet(rng), view, rng)
            rgb = np.full((480, 640, 3), 200, np.uint8)
            write_png(tmp_path / "blank.png", rgb)
            for spot in corners_px[np.isfinite(corners_px[:, 0])]:
                cv2.circle(rgb, spot.round().astype(int), 5, (210, 30, 40), -1)
            np.save(tmp_path / f"{n}.npy", depth_m)
            write_png(tmp_path / f"{n}.png", rgb)
            table.writerow(
                [f"{n}.npy", f"{n}.png", view.lens.fx, view.lens.fy, view.lens.cx, view.lens.cy]
            )
    scores = tactile(
        "train",
        "cloth",
        tmp_path / "frames.csv",
        "--steps",
        10,
        "--simulated",
        1,
        "--out",
        tmp_path / "out",
    )
    assert scores["held_out_at_320x240"]["median_error_px"] < 5
    (tmp_path / "plain.csv").write_text(
        "depth,color,fx,fy,cx,cy\n0.npy,blank.png,500,500,320,240\n"
    )
    assert "red mark" in refusal(
        "train", "cloth", tmp_path / "plain.csv", "--out", tmp_path / "none"
    )
