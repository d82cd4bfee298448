import json
import shutil

import cv2
import numpy as np
import pytest
from geometry_msgs.msg import Vector3, WrenchStamped
from sensor_msgs.msg import Image, PointCloud2
from support import gel, refusal, tactile, write_bag, write_folder
from tactile_manipulation.msg import ShearField

from tactile_core.errors import TactileError
from tactile_core.images import image_array, write_png
from tactile_core.messages import filled, header, image_message
from tactile_drivers.recordings.writer import BagWriter
from tactile_perception import TactileProcessor
from tactile_sim.gel import skin
from tactile_sim.gel.indenters import ball, from_mesh
from tactile_sim.gel.sensor import GelSensor, Load

GEL = gel(markers=True)
PROBE = Load(ball(0.006), 6e-4, 0.001, 0.001, shear_m=(2e-4, 0))


def true_force_n(load):
    normal_n = 2.7e5 * load.depth_m**1.5 if load else 0.0
    return np.array([*(np.array(load.shear_m if load else (0, 0)) * 6e3), -normal_n])


@pytest.fixture(scope="module")
def unit(tmp_path_factory):
    """A folder with both calibrations of the sensor A-1."""
    root, rng = tmp_path_factory.mktemp("unit"), np.random.default_rng(0)
    places = [(x, y) for x in (-0.005, 0, 0.005) for y in (-0.003, 0.003)]
    presses = write_folder(
        root / "presses", [GEL.frame(Load(ball(0.004), 8e-4, *at)) for at in places]
    )
    write_png(presses / "reference.png", GEL.frame(None))
    common = ["--serial", "A-1", "--profile", "generic", "--calibration-dir", root]
    depth = tactile("calibrate", "depth", presses, "--ball-diameter-mm", 8, *common)
    assert (depth["presses"], depth["held_out_shape_rms_m"] < 5e-5) == (6, True)
    loads = []
    for _ in range(12):
        at, shear_m = rng.uniform(-0.002, 0.002, 2), rng.uniform(-3e-4, 3e-4, 2)
        loads += [None] * 10
        loads += [
            Load(PROBE.indenter, d, *at, shear_m=tuple(shear_m * d / 1e-3))
            for d in np.linspace(2e-4, 1e-3, 8)
        ]
    with BagWriter(root / "bag") as bag:
        for index, load in enumerate(loads):
            wrench = WrenchStamped(header=header(1 + index / 30, "wrist"))
            wrench.wrench.force = filled(Vector3, true_force_n(load) + np.array([3, -2, 9]))
            bag.write("/wrench", index, wrench)
            bag.write(
                "/image_raw", index, image_message(GEL.frame(load), header(1 + index / 30, "gel"))
            )
    assert max(tactile("calibrate", "force", root / "bag", *common)["held_out_rms_n"]) < 0.6
    assert "--overwrite" in refusal("calibrate", "force", root / "bag", *common)
    return root


def test_shape_and_force_need_a_calibration_and_are_zero_without_contact(unit):
    bare = TactileProcessor("generic", GEL.frame(None)).process(GEL.frame(PROBE), 0)
    assert (bare.shape, bare.force) == (None, None)
    processor = TactileProcessor("generic", GEL.frame(None), serial="a1", calibration_dir=unit)
    pressed, free = (processor.process(GEL.frame(load), 0) for load in (PROBE, None))
    lowest = pressed.shape.points_m.reshape(-1, 3)[pressed.shape.depth_m.argmax()]
    assert lowest[2] == pytest.approx(-6e-4, abs=1e-4)
    assert lowest[:2] == pytest.approx([0.001, 0.001], abs=5e-4)
    assert pressed.shape.normals[68, 98, 0] < -0.1  # right of the apex, the surface faces left
    assert pressed.force.force_n == pytest.approx(true_force_n(PROBE), abs=0.8)
    assert not free.shape.depth_m.any()
    assert free.force.force_n == (0, 0, 0)


def test_the_node_loads_the_calibration_that_the_driver_names(ros, unit, tmp_path):
    clip = write_folder(tmp_path / "clip", [GEL.frame(None)] * 15 + [GEL.frame(PROBE)] * 10)
    kinds = {
        "gel_depth": Image,
        "gel_points": PointCloud2,
        "force": WrenchStamped,
        "shear": ShearField,
    }
    heard = {topic: ros.listen(kind, topic) for topic, kind in kinds.items()}
    nodes = ros.start("replay", path=clip, calibration_dir=unit, **{"gel_driver.serial": "A-1"})
    ros.wait(lambda: nodes["gel_driver"].finished)
    assert image_array(heard["gel_depth"][-1]).max() == pytest.approx(6e-4, abs=1e-4)
    assert (heard["gel_points"][-1].width, heard["force"][-1].header.frame_id) == (160, "wrist")
    assert max(heard["shear"][-1].displacement_x_m) > 1.5e-4


def test_eval_stores_shape_and_force(unit, tmp_path):
    bag = write_bag(tmp_path / "in", [GEL.frame(None)] * 10 + [GEL.frame(PROBE)])
    tactile("eval", bag, "--out", tmp_path / "out", "serial:=A-1", f"calibration_dir:={unit}")
    assert {"/gel/gel_depth", "/gel/force"} <= set(
        tactile("inspect", tmp_path / "out" / "bag")["topics"]
    )


def test_a_foreign_or_damaged_calibration_is_refused(unit, tmp_path):
    shutil.copy(unit / "A1.depth.json", tmp_path / "B2.depth.json")
    with pytest.raises(TactileError, match="calibration of sensor A-1"):
        TactileProcessor(serial="B2", calibration_dir=tmp_path)
    with pytest.raises(TactileError, match="another scale"):
        TactileProcessor("digit", serial="A1", calibration_dir=unit)
    stored = json.loads((unit / "A1.depth.json").read_text())
    for text, cause in (
        ("{", "damaged"),
        (json.dumps(stored | {"weights": [1]}), "damaged"),
        (json.dumps(stored | {"format_version": 2}), "newer"),
    ):
        (tmp_path / "A1.depth.json").write_text(text)
        with pytest.raises(TactileError, match=cause):
            TactileProcessor(serial="A1", calibration_dir=tmp_path)


def test_a_wrong_ball_size_is_noticed(unit):
    words = ["calibrate", "depth", unit / "presses", "--serial", "Z", "--profile", "generic"]
    assert "Check the diameter" in refusal(*words, "--ball-diameter-mm", 2)


@pytest.mark.parametrize("regular", [True, False])
def test_shear_needs_no_grid_and_bridges_lost_dots(regular):
    rng, sensor = np.random.default_rng(1), GelSensor.typical((160, 120), 1.25e-4)
    sensor.reflectance *= skin.marker_dots(rng, (160, 120), 11, 0.15, 0.85, regular)[..., None]
    sensor.spread, bare = 0.0, GelSensor.typical((160, 120), 1.25e-4)
    processor = TactileProcessor("generic", sensor.render()[0], shear=True)
    for step in range(1, 7):
        load = Load(ball(0.02), 8e-4, shear_m=(step * 1e-4, -step * 5e-5))
        rgb = sensor.render(load)[0]
        rgb[48:66, 72:92] = bare.render(load)[0][48:66, 72:92]
        shear = processor.process(rgb, step / 30).shear
    middle = np.hypot(*shear.rest_m.T) < 0.003
    assert not shear.found[middle].all()
    assert np.abs(shear.displacement_m[middle] - (6e-4, -3e-4)).mean() < 6e-5


@pytest.mark.parametrize(
    ("harm", "finding"),
    [
        (lambda rgb: cv2.convertScaleAbs(rgb * 1.1), None),
        (lambda rgb: cv2.convertScaleAbs(rgb * (1, 0.2, 1)), "green LED"),
        (lambda rgb: rgb // 30, "dark"),
        (
            lambda rgb: cv2.convertScaleAbs(rgb * np.linspace(0.55, 1.45, 320)[:, None]),
            "no longer fits",
        ),
        (lambda rgb: cv2.circle(rgb, (60, 60), 4, (15, 15, 15), -1), "damage"),
    ],
)
def test_health_names_what_is_wrong(harm, finding):
    sensor = gel()
    processor, found = TactileProcessor("generic", sensor.frame(None)), []
    for second in range(3):
        assert not found
        processor.process(harm(sensor.frame(None)), float(second))
        found = processor.health()
    assert [finding in text for text in found] == ([True] if finding else [])


def test_a_mesh_presses_its_own_shape():
    corners = np.array([[0, 0, 0], [1, 0, 0.5], [0, 1, 0.5], [-1, 0, 0.5], [0, -1, 0.5]]) * 0.01
    pyramid = from_mesh(corners + 5, np.array([[0, 1, 2], [0, 2, 3], [0, 3, 4], [0, 4, 1]]))
    _, dent = GelSensor.typical((160, 120), 1.25e-4).render(Load(pyramid, 1e-3))
    assert dent.depth_m.max() == pytest.approx(1e-3, rel=0.1)
    assert dent.contact.sum() * 1.25e-4**2 == pytest.approx(2 * 0.002**2, rel=0.2)
