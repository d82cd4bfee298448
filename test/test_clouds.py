import struct
import time
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import CompressedImage, Image, PointCloud2
from support import DATA, needs_data

from tactile_core.clouds import cloud_points
from tactile_core.depth import encode_depth, message_depth_m
from tactile_core.errors import TactileError
from tactile_core.geometry import Pose
from tactile_core.messages import cloud_message, header, image_message
from tactile_core.pairing import Pairer
from tactile_core.transforms import TransformTree
from tactile_drivers.recordings.bags import Bag
from tactile_perception import CloudBuilder, Intrinsics

CAMERA = Intrinsics(50, 52, 31.5, 23.5, (64, 48))


def scene_mm(seed):
    rng = np.random.default_rng(seed)
    return (rng.integers(300, 2500, (48, 64)) * (rng.random((48, 64)) > rng.random())).astype(
        np.uint16
    )


def rvl(values):
    numbers, previous, flat, at = [], 0, values.ravel().tolist(), 0
    while at < len(flat):
        start = next((i for i in range(at, len(flat)) if flat[i]), len(flat))
        end = next((i for i in range(start, len(flat)) if not flat[i]), len(flat))
        numbers += [start - at, end - start]
        for value in flat[start:end]:
            numbers.append(2 * abs(value - previous) - (value < previous))
            previous = value
        at = end
    digits = ""
    for number in numbers:
        *first, last = reversed(f"{number:o}")
        digits += "".join(f"{int(digit) + 8:x}" for digit in first) + last
    words = np.frombuffer(bytes.fromhex(digits + "0" * (-len(digits) % 8)), ">u4")
    return struct.pack("<II", *values.shape[::-1]) + words.astype("<u4").tobytes()


def compressed(values, name):
    payload = rvl(values) if name.endswith("rvl") else cv2.imencode(".png", values)[1].tobytes()
    return SimpleNamespace(format=name, data=struct.pack("<iff", 0, 10100, -1009) + payload)


@pytest.mark.parametrize("seed", range(10))
def test_every_depth_encoding_gives_the_same_cloud(seed):
    mm, stamp = scene_mm(seed), header(0, "")
    metres = np.where(
        mm,
        mm / np.float32(1000),
        np.random.default_rng(seed).choice([0, np.nan, np.inf, -np.inf], mm.shape),
    )
    inverse = np.where(mm, np.rint(10100 / np.maximum(mm / 1000, 0.2) - 1009), 0).astype(np.uint16)
    messages = [
        *(image_message(mm, stamp, name) for name in ("16UC1", "mono16")),
        image_message(metres.astype(np.float32), stamp, "32FC1"),
        *(compressed(mm, f"16UC1; compressedDepth{codec}") for codec in ("", " png", " rvl")),
        *(compressed(inverse, f"32FC1; compressedDepth {codec}") for codec in ("png", "rvl")),
    ]
    y, x = np.indices(mm.shape)
    expected = (
        np.dstack([(x - 31.5) / 50, (y - 23.5) / 52, np.ones_like(x)])
        * np.where(mm, mm / 1000, np.nan)[..., None]
    )
    for message in messages:
        np.testing.assert_allclose(
            CloudBuilder().build(message_depth_m(message), CAMERA).points_m, expected, atol=4e-4
        )


@pytest.mark.parametrize("codec", ["png", "rvl"])
def test_damaged_depth_is_refused_or_read_but_never_crashes(codec):
    rng = np.random.default_rng(0)
    whole = compressed(scene_mm(0), f"16UC1; compressedDepth {codec}")
    refused = 0
    for _ in range(200):
        data = bytearray(
            whole.data[: rng.choice([rng.integers(1, len(whole.data)), len(whole.data)])]
        )
        data[rng.integers(min(len(data), 60))] = rng.integers(256)
        try:
            assert message_depth_m(SimpleNamespace(format=whole.format, data=data)).ndim == 2
        except TactileError:
            refused += 1
    assert refused > 80


@needs_data
def test_real_compressed_depth_equals_its_raw_twin():
    raw, packed = (
        next(
            record
            for record in Bag(DATA / "bags" / "ctu_spot" / name).records()
            if "depth" in record.topic.name
        )
        for name in ("raw.bag", "compressedDepth.bag")
    )
    assert np.array_equal(message_depth_m(raw.decode()), message_depth_m(packed.decode()))


@pytest.mark.parametrize(
    ("depth", "camera", "cause"),
    [
        (np.full((48, 64), 800.0), CAMERA, "over 30 m"),
        (np.full((48, 64), 0.0008), CAMERA, "under 3 cm"),
        (np.full((48, 64), 800, np.uint16), CAMERA, "in metres"),
        (np.ones((96, 128)), CAMERA, "for a 64x48 image"),
        (np.ones((96, 128)), Intrinsics(50, 50, 32, 24), "for a 64x48 image"),
    ],
)
def test_a_wrong_scale_or_camera_is_refused(depth, camera, cause):
    with pytest.raises(TactileError, match=cause):
        CloudBuilder().build(depth, camera)


def test_range_crop_and_voxels_agree_with_a_plain_computation():
    depth_m = scene_mm(3) / 1000
    rgb = np.random.default_rng(0).integers(0, 256, (48, 64, 3), np.uint8)
    pose = Pose(np.array([0.1, 0.2, -1.0]), Rotation.from_rotvec([0.3, -0.2, 0.5]).as_quat())
    everything = CloudBuilder().build(depth_m, CAMERA, rgb)
    points_m = (
        Rotation.from_quat(pose.quaternion).apply(everything.points_m.reshape(-1, 3))
        + pose.position_m
    )
    kept = (np.abs(points_m) < 0.6).all(1) & (depth_m.ravel() >= 0.7) & (depth_m.ravel() <= 1.4)
    settings = {"min_range_m": 0.6995, "max_range_m": 1.4005, "workspace_m": [-0.6] * 3 + [0.6] * 3}
    compact = CloudBuilder(organised=False, **settings).build(depth_m, CAMERA, rgb, pose)
    np.testing.assert_allclose(compact.points_m, points_m[kept], atol=1e-5)
    assert np.array_equal(compact.rgb, rgb.reshape(-1, 3)[kept])
    cells = np.unique(np.floor(compact.points_m / 0.25), axis=0, return_inverse=True)[1].ravel()
    values = np.hstack([compact.points_m, compact.rgb / 1e5])
    means = [values[cells == cell].mean(0) for cell in range(cells.max() + 1)]
    voxels = CloudBuilder(voxel_m=0.25, **settings).build(depth_m, CAMERA, rgb, pose)
    np.testing.assert_allclose(
        sorted(np.hstack([voxels.points_m, voxels.rgb / 1e5]).tolist()),
        sorted(map(list, means)),
        atol=1e-5,
    )


def test_small_holes_take_the_far_side_and_large_ones_stay():
    depth_m = np.ones((48, 64), np.float32)
    depth_m[:, :20], depth_m[10:13, 19:22], depth_m[25:45, 30:50] = 0.5, 0, 0
    z_m = CloudBuilder(fill_holes_px=4).build(depth_m, CAMERA).points_m[..., 2]
    assert z_m[11, 20] == 1
    assert np.isnan(z_m).sum() == 400


@pytest.mark.parametrize("order", "<>")
def test_a_cloud_is_read_by_its_offsets(order):
    layout = {
        "names": ["rgb", "z", "x", "y"],
        "formats": [order + t for t in ("u4", "f8", "f4", "f4")],
        "offsets": [1, 8, 20, 24],
    }
    points = np.zeros((2, 3), np.dtype(layout | {"itemsize": 31}))
    points["x"] = [[1, 2, 9], [3, np.nan, 9]]
    points["y"] = 5
    points["z"] = 6
    points["rgb"] = 0x0A141E
    fields = [
        SimpleNamespace(name=n, offset=o, datatype=t, count=1)
        for n, o, t in zip(layout["names"], layout["offsets"], (7, 8, 7, 7), strict=True)
    ]
    message = SimpleNamespace(
        fields=fields,
        height=2,
        width=2,
        point_step=31,
        row_step=93,
        is_bigendian=order == ">",
        data=points.tobytes(),
    )
    points_m, rgb = cloud_points(message)
    assert (points_m.tolist(), rgb.tolist()) == (
        [[1, 5, 6], [2, 5, 6], [3, 5, 6]],
        [[10, 20, 30]] * 3,
    )
    message.data = message.data[:100]
    with pytest.raises(TactileError, match="layout"):
        cloud_points(message)
    assert cloud_points(cloud_message(np.zeros((0, 3)), "xyz", header(0, "")))[0].shape == (0, 3)


@pytest.mark.parametrize("seed", range(10))
def test_transforms_chain_and_interpolate_as_scipy_does(seed):
    rng, tree = np.random.default_rng(seed), TransformTree()
    (fixed, start, side) = Rotation.random(3, rng)
    (a_m, b_m, c_m, speed_m_s, rate_rad_s) = rng.normal(size=(5, 3))
    tree.add("world", "camera", (*c_m, *side.as_quat()))
    tree.add("arm", "/tool", (*b_m, *fixed.as_quat()))
    for t in (1.0, 1.1, 1.2):
        tree.add(
            "world",
            "arm",
            (
                *(a_m + speed_m_s * t),
                *(Rotation.from_rotvec(rate_rad_s * t) * start).as_quat() * rng.choice([1, -1]),
            ),
            t,
        )
    arm = Rotation.from_rotvec(rate_rad_s * 1.13) * start
    found = tree.lookup("camera", "tool", 1.13)
    assert np.allclose(found.rotation, (side.inv() * arm * fixed).as_matrix())
    assert np.allclose(
        found.position_m, side.inv().apply(a_m + speed_m_s * 1.13 + arm.apply(b_m) - c_m)
    )
    for frame, stamp_s, cause in (
        ("tool", 2.0, "nothing for 'arm'"),
        ("moon", 1.1, "no frame 'moon'"),
    ):
        with pytest.raises(TactileError, match=cause):
            tree.lookup("world", frame, stamp_s)


def test_pairing_takes_the_nearest_and_names_what_is_missing_or_skewed():
    pairer, found = Pairer(["depth", "colour"], 0.01), []
    for index in range(40):
        found += pairer.add("depth", index / 30, index)
        if index != 7:
            found += pairer.add("colour", index / 30 + (0.004 if index < 20 else -5), index)
    assert found == [(index, index) for index in range(20) if index != 7]
    assert pairer.problem == "colour is over 0.01 s behind depth. Check their clocks."
    assert pairer.missing["colour"] > 5


def test_the_node_names_a_missing_colour_topic(ros):
    ros.start("cloud")
    depths = ros.publisher(Image, "camera/depth/image_raw")
    for index in range(25):
        depths.publish(image_message(scene_mm(0), header(index / 30, "camera"), "16UC1"))
        ros.graph.spin_for(0.01)
    ros.wait_for_status("cloud", "Nothing on camera/color/image_raw")


def record_realsense(rs, path, domain):
    """A wall at 0.5 m with a stripe at 0.25 m, in tenths of a millimetre, from 2 cm to the left."""
    device, streams = rs.software_device(), []
    for uid, (kind, layout, bpp) in enumerate(
        ((rs.stream.depth, rs.format.z16, 2), (rs.stream.color, rs.format.bgr8, 3))
    ):
        lens = rs.intrinsics()
        stream = rs.video_stream()
        sensor = device.add_sensor(f"Sensor {uid}")
        lens.width, lens.height, lens.fx, lens.fy, lens.ppx, lens.ppy = 160, 120, 150, 150, 80, 60
        stream.type = kind
        stream.fmt = layout
        stream.bpp = bpp
        stream.uid = uid
        stream.intrinsics = lens
        stream.width, stream.height, stream.fps = 160, 120, 30
        streams.append((sensor, sensor.add_video_stream(stream, True), bpp))
    streams[0][0].add_read_only_option(rs.option.depth_units, 1e-4)
    beside = rs.extrinsics()
    beside.rotation, beside.translation = [1, 0, 0, 0, 1, 0, 0, 0, 1], [-0.02, 0, 0]
    streams[0][1].register_extrinsics_to(streams[1][1], beside)
    device.create_matcher(rs.matchers.default)
    recorder, syncer = rs.recorder(str(path), device), rs.syncer()
    depth = np.full((120, 160), 5000, np.uint16)
    depth[:, 70:90] = 2500
    for sensor, profile, _ in streams:
        sensor.open(profile)
        sensor.start(syncer)
    for number in range(30):
        for (sensor, profile, bpp), pixels in zip(
            streams, (depth, np.full((120, 160, 3), (30, 20, 10), np.uint8)), strict=True
        ):
            frame = rs.software_video_frame()
            frame.pixels, frame.bpp, frame.stride, frame.depth_units = pixels, bpp, 160 * bpp, 1e-4
            frame.timestamp = 7e3 + number * 1e3 / 30
            frame.domain = domain
            frame.frame_number = number + 1
            frame.profile = profile.as_video_stream_profile()
            sensor.on_video_frame(frame)
        syncer.poll_for_frames()
        time.sleep(1 / 30)
    for sensor, *_ in streams:
        sensor.stop()
        sensor.close()
    recorder.pause()


@pytest.mark.parametrize("domain", ["hardware_clock", "global_time"])
def test_a_realsense_recording_plays_through_the_real_sdk(ros, tmp_path, domain):
    rs = pytest.importorskip("pyrealsense2")
    record_realsense(rs, path := tmp_path / "camera.db3", getattr(rs.timestamp_domain, domain))
    clouds = ros.listen(PointCloud2, "points")
    nodes = ros.start("realsense", path=path, target_frame="camera_link")
    ros.wait(lambda: nodes["realsense"].finished)
    assert len(clouds) > 10
    points_m, rgb = cloud_points(clouds[-1])
    stripe = points_m[:, 0] < 0.3
    assert (points_m[stripe, 0].mean(), points_m[~stripe, 0].mean()) == pytest.approx((0.25, 0.5))
    # Aligned to the colour lens.
    assert points_m[stripe, 1].mean() == pytest.approx(0.02, abs=0.003)
    assert rgb[0].tolist() == [10, 20, 30]
    assert 0 < time.time() - clouds[-1].header.stamp.sec < 10


def test_a_missing_realsense_is_reported_and_looked_for_again(ros):
    pytest.importorskip("pyrealsense2")
    ros.start("realsense", serial="0123")
    ros.wait_for_status("realsense", "Cannot find 0123")


@pytest.mark.parametrize("seed", range(10))
def test_depth_survives_compression(seed):
    rng = np.random.default_rng(seed)
    nearest_m = rng.uniform(0.05, 2)
    depth_m = rng.uniform(nearest_m, 3 * nearest_m, (30, 40)).astype(np.float32)
    depth_m[0, :4] = 0, np.nan, np.inf, -1
    form = "32FC1; compressedDepth png"
    back_m = message_depth_m(CompressedImage(format=form, data=encode_depth(depth_m)))
    assert not back_m[0, :4].any()
    assert np.allclose(back_m[1:], depth_m[1:], rtol=4e-4)
    assert not message_depth_m(CompressedImage(format=form, data=encode_depth(0 * back_m))).any()
