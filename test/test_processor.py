import math
import subprocess
import sys

import cv2
import numpy as np
import pytest
from support import gel, toured

from tactile_core.errors import TactileError
from tactile_perception import TactileProcessor
from tactile_perception.touch.ellipses import contact_ellipses
from tactile_sim.gel.indenters import ball, rod
from tactile_sim.gel.scripts import Move, play
from tactile_sim.gel.sensor import GelSensor, Load

PRESS = Load(ball(0.004), 8e-4, 0.002, -0.001)


def feed(processor, frames, start_s=0.0, fps=30):
    return [processor.process(rgb, start_s + index / fps) for index, rgb in enumerate(frames)]


@pytest.mark.parametrize("seed", range(30))
def test_an_ellipse_is_recovered_in_any_image_shape(seed):
    rng = np.random.default_rng(seed)
    shape = [(240, 320), (320, 240), (400, 400), (720, 1280)][seed % 4]
    centre, angle = rng.uniform(0.4, 0.6, 2) * shape[::-1], rng.uniform(-1.5, 1.5)
    major, minor = rng.uniform(0.25, 0.35) * min(shape), rng.uniform(0.1, 0.2) * min(shape)
    y, x = np.indices(shape) - centre[::-1, None, None]
    along = x * math.cos(angle) + y * math.sin(angle)
    across = y * math.cos(angle) - x * math.sin(angle)
    field = np.float32(1 - np.hypot(along / major, across / minor))
    logits = cv2.resize(
        field.T if shape[0] > shape[1] else field, (80, 60), interpolation=cv2.INTER_AREA
    )
    (found,) = contact_ellipses(logits, shape, 1e-4)
    assert math.dist(found.center_px, centre) < 0.02 * minor
    assert (found.semi_major_px, found.semi_minor_px) == pytest.approx((major, minor), rel=0.02)
    assert found.angle_rad == pytest.approx(angle, abs=0.03)
    assert found.area_m2 == pytest.approx(math.pi * major * minor * 1e-8, rel=0.03)


@pytest.mark.parametrize("profile", ["digit", "gelsight_mini", "omnitact"])
@pytest.mark.parametrize("referenced", [True, False])
def test_a_press_is_found_where_it_is_and_its_shadow_is_not(profile, referenced):
    sensor = gel(profile=profile)
    processor = TactileProcessor(profile, sensor.frame(None) if referenced else None)
    (contact,) = processor.process(sensor.frame(PRESS), 0.0).contacts
    assert math.dist(contact.center_m, (0.002, -0.001)) < 2.5e-4
    assert contact.semi_major_m == pytest.approx(math.sqrt(0.004**2 - 0.0032**2), rel=0.15)
    assert not processor.process(sensor.frame(None), 0.1).touch.touching


def test_contacts_are_listed_largest_first_with_their_angle():
    sensor = GelSensor.typical((160, 120), 1.25e-4)
    loads = Load(rod(0.002, 0.006), 6e-4, -0.004, 0, 0.6), Load(ball(0.002), 6e-4, 0.006, 0.003)
    dent = sensor.dent(np.maximum(*map(sensor.overlap_m, loads)))
    rgb = sensor.camera.capture(sensor.camera.develop(sensor.radiance(dent)))
    large, small = TactileProcessor("generic", sensor.render()[0]).process(rgb, 0).contacts
    assert large.angle_rad == pytest.approx(0.6, abs=0.1)
    assert math.dist(small.center_m, (0.006, 0.003)) < 3e-4


@pytest.mark.parametrize("profile", ["generic", "digit"])
@pytest.mark.parametrize("markers", [False, True])
def test_sliding_and_twisting_alarm_but_pressing_shear_and_flicker_do_not(markers, profile):
    frames = toured(markers, profile)
    gains = np.random.default_rng(0).uniform(0.92, 1.08, len(frames))
    gains[:20] = 1
    results = feed(
        TactileProcessor(profile),
        [cv2.convertScaleAbs(rgb * g) for (rgb, _), g in zip(frames, gains, strict=True)],
    )

    def between(start_s, end_s):
        return [r.slip for r in results if start_s <= r.stamp_s < end_s]

    assert not any(slip.slipping for slip in between(0, 3.5) + between(5.0, 5.5) + between(7.0, 8))
    sliding, twisting = between(3.85, 4.45), between(5.95, 6.45)
    assert all(slip.slipping and not slip.rotational for slip in sliding)
    assert np.median([slip.speed_m_s for slip in sliding]) == pytest.approx(0.005, rel=0.4)
    assert abs(np.median([slip.direction_rad for slip in sliding])) < 0.2
    # Dots hide the texture that shows a turn: it reads at about half, and its alarm has gaps.
    least_share, least_rad_s = (0.6, 0.45) if markers else (0.8, 0.8)
    assert np.mean([slip.slipping and slip.rotational for slip in twisting]) > least_share
    assert least_rad_s < np.median([slip.angular_velocity_rad_s for slip in twisting]) < 1.4
    assert max(s.incipient for s in sliding) > 0.5 > max(s.incipient for s in between(1.6, 2.1))
    pose = results[round(5.3 * 30)].pose
    assert (pose.x_m, pose.y_m) == pytest.approx((0.005, 0), abs=1.8e-3 if markers else 6e-4)


def test_a_clip_that_starts_in_contact_gives_slip_and_no_reference_until_release():
    processor = TactileProcessor()
    results = feed(processor, [rgb for rgb, moment in toured() if moment.time_s > 2.3])
    pressed = [result for result in results if result.stamp_s < 4.9]
    assert all(r.touch.touching and not r.touch.has_reference for r in pressed)
    assert any(result.slip.slipping for result in pressed)
    assert feed(processor, [toured()[0][0]] * 10, 6.0)[-1].touch.has_reference


@pytest.mark.parametrize("jump_s", [2.0, -2.0])
def test_a_jump_in_time_resets_slip(jump_s):
    processor, frames = TactileProcessor(), [rgb for rgb, _ in toured()]
    assert feed(processor, frames[:125])[-1].slip.slipping
    after = feed(processor, [frames[132]] * 5, 125 / 30 + jump_s)
    assert all(r.touch.touching and not r.slip.slipping for r in after)


def test_a_torn_frame_is_neither_touch_nor_slip():
    for held in (toured()[5][0], toured()[60][0]):
        results = feed(
            TactileProcessor("generic", toured()[0][0]), [held, held, np.roll(held, 70, 1), held]
        )
        assert ["torn" in r.notice for r in results] == [False, False, True, False]
        assert len({r.touch.touching for r in results}) == 1
        assert not any(r.slip.slipping for r in results)


def test_a_light_contact_held_ten_minutes_under_drift_is_not_absorbed():
    sensor = gel()
    processor = TactileProcessor("generic", sensor.frame(None))
    held = [sensor.frame(Load(ball(0.004), 2.5e-4)) for _ in range(5)]
    frames = (cv2.convertScaleAbs(held[i % 5], alpha=1 + i / 24000) for i in range(2400))
    assert all(r.touch.touching and not r.slip.slipping for r in feed(processor, frames, fps=4))
    assert not processor.process(sensor.frame(None), 600.0).touch.touching


def test_the_reference_follows_slow_uneven_drift():
    sensor, ramp = gel(), np.linspace(-0.35, 0.35, 320)[:, None] * (1, 0.3, -1)
    free, processor = sensor.frame(None), TactileProcessor()
    drifting = (cv2.convertScaleAbs(free * (1 + ramp * i / 1200)) for i in range(1200))
    assert not any(result.touch.touching for result in feed(processor, drifting, fps=10))
    now = cv2.resize(cv2.convertScaleAbs(free * (1 + ramp)), (160, 120))
    assert cv2.absdiff(now, processor.reference.fine_rgb).mean() < 3


def test_a_reference_with_an_imprint_in_it_is_replaced_by_the_free_gel():
    sensor = gel()
    results = feed(
        TactileProcessor("generic", sensor.frame(PRESS)), [sensor.frame(None) for _ in range(60)]
    )
    assert not results[-1].touch.touching


def test_touch_has_hysteresis():
    sensor = gel()
    frames = [sensor.frame(m.load) for m in play(ball(0.004), [Move(2, 2e-4), Move(2, 0)], 30)]
    results = feed(
        TactileProcessor("generic", sensor.frame(None), touch_on=0.95, touch_off=0.05), frames
    )
    on = [r.touch for r in results if r.touch.touching]
    assert on[0].probability > 0.95
    assert 0.05 < min(touch.probability for touch in on) < 0.95


def test_a_new_frame_size_is_told_once_and_recovered_from():
    sensor = gel()
    processor, pressed = TactileProcessor("generic", sensor.frame(None)), sensor.frame(PRESS)
    small, large = feed(processor, [pressed, cv2.resize(pressed, (640, 480))])
    assert large.touch.has_reference
    assert "320x240 to 640x480" in large.notice
    assert large.contacts[0].area_m2 == pytest.approx(small.contacts[0].area_m2, rel=0.05)
    turned = feed(processor, [np.rot90(sensor.frame(None))] * 12, 1.0)
    assert [bool(r.notice) for r in turned] == [True] + [False] * 11
    assert [turned[0].touch.has_reference, turned[-1].touch.has_reference] == [False, True]


def test_contact_outside_the_usable_area_is_ignored(tmp_path):
    (profile := tmp_path / "left_half.yaml").write_text("usable_area: [0, 0, 0.4, 0, 0.4, 1, 0, 1]")
    sensor = gel()
    for x_m, found in ((-0.006, True), (0.006, False)):
        rgb = sensor.frame(Load(ball(0.003), 6e-4, x_m))
        assert TactileProcessor(profile, sensor.frame(None)).process(rgb, 0).touch.touching is found


@pytest.mark.parametrize(
    ("act", "cause"),
    [
        (lambda: TactileProcessor("digt"), "Did you mean 'digit'"),
        (lambda: TactileProcessor(touch_onn=1), "Did you mean 'touch_on'"),
        (lambda: TactileProcessor(touch_on=7), "from 0 to 1"),
        (lambda: TactileProcessor(providers=["Abacus"]), "Abacus"),
        (lambda: TactileProcessor().process(np.zeros((9, 9, 3)), 0), "float64"),
        (lambda: TactileProcessor().process(np.zeros((9, 9), np.uint8), 0), "HxWx3"),
        (lambda: TactileProcessor().process(np.zeros((9, 9, 3), np.uint8), math.nan), "stamp"),
    ],
)
def test_bad_input_is_refused_by_cause(act, cause):
    with pytest.raises(TactileError, match=cause):
        act()


@pytest.mark.parametrize("shape", [(1, 1), (2, 2), (3, 900), (1500, 2000)])
def test_any_frame_size_is_taken(shape):
    results = feed(TactileProcessor(shear=True), [np.full((*shape, 3), 90, np.uint8)] * 10)
    assert not any(result.touch.touching for result in results)


def test_the_processor_loads_neither_ros_nor_torch():
    code = "import sys, tactile_perception as t; t.TactileProcessor(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"rclpy", "torch"} & set(loaded)
