"""Floors under the figures in docs/figures.md, on real recordings."""

import shutil

import numpy as np
from support import DATA, needs_data, tactile

from tactile_core.images import read_rgb
from tactile_perception import TactileProcessor

pytestmark = needs_data
TACTILE = DATA / "tactile"


def test_touch_and_ellipses():
    scores = tactile("score", "touch", "--data", TACTILE / "frames.csv")
    assert scores["with_reference"]["touch"]["balanced_accuracy"] >= 0.99
    assert scores["with_reference_and_drift"]["touch"]["balanced_accuracy"] >= 0.99
    assert scores["without_reference"]["touch"]["balanced_accuracy"] >= 0.95
    for source in ("ansonmak_d20641", "taxim", "gelsight_sim2real"):
        errors = scores["with_reference"]["ellipse_errors_in_radii"][source]
        assert errors["median_radius"] < 0.1
        assert errors["median_centre"] < (0.1 if source == "gelsight_sim2real" else 0.16)


def test_still_clips_raise_no_alarm_and_a_moved_ball_does(tmp_path):
    still = ["--only", "threedcal_tests/*", "digit_simulation/*"]
    trials = tactile("score", "slip", "--data", TACTILE / "sequences.csv", *still)[
        "trials_by_sensor"
    ]
    assert [scores["specificity"] for scores in trials.values()] == [1, 1]
    r15 = TACTILE / "wyh_r15"
    options = ["--profile", "gelsight_r15", "--reference", r15 / "plain" / "bg-0.jpg"]
    moved = tactile("eval", r15 / "moving_ball_0", "--out", tmp_path, *options)
    assert moved["streams"]["/image_raw"]["slip_events"] >= 1


def test_depth_after_calibration(tmp_path):
    source = TACTILE / "gelsight_sim2real"
    for file in (*source.glob("calib_*"), source / "background_real.png"):
        shutil.copyfile(file, tmp_path / file.name)
    (profile := tmp_path / "profile.yaml").write_text("size_px: [320, 320]\nm_per_px: 0.00005926")
    unit = ["--serial", "1", "--profile", profile, "--calibration-dir", tmp_path]
    tactile("calibrate", "depth", tmp_path, "--ball-diameter-mm", 5.84, *unit)
    reference, errors_mm = read_rgb(source / "background_real.png"), []
    for shape in ("sphere", "large_sphere", "prism", "triangle"):
        for depth_mm in (0.25, 0.5, 0.75, 1.0):
            processor = TactileProcessor(profile, reference, serial="1", calibration_dir=tmp_path)
            found = processor.process(read_rgb(source / f"{shape}_{depth_mm}_real.png"), 0).shape
            errors_mm.append(abs(found.depth_m.max() * 1e3 - depth_mm))
    print("errors in mm:", np.round(errors_mm, 3), "mean", np.mean(errors_mm))
    assert np.mean(errors_mm) < 0.05
