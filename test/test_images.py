import pickle
import subprocess
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from transforms3d.euler import euler2quat

from tactile_core.errors import TactileError
from tactile_core.geometry import quaternion_from_euler
from tactile_core.images import image_array, image_rgb
from tactile_core.messages import header, image_message
from tactile_core.stamps import seconds

RGB = np.random.default_rng(0).integers(0, 256, (6, 8, 3), np.uint8)


def raw(pixels, encoding, padding=0, big=False):
    rows = pixels.astype(pixels.dtype.newbyteorder(">" if big else "<")).reshape(len(pixels), -1)
    data = np.pad(rows.view(np.uint8), ((0, 0), (0, padding)), constant_values=77)
    height, width = pixels.shape[:2]
    fields = {"height": height, "width": width, "step": data.shape[1], "is_bigendian": big}
    return SimpleNamespace(encoding=encoding, data=data.tobytes(), **fields)


@pytest.mark.parametrize("seed", range(40))
def test_any_step_byte_order_and_channel_order_gives_the_same_rgb(seed):
    rng = np.random.default_rng(seed)
    rgb = rng.integers(0, 256, (*rng.integers(1, 9, 2), 3), np.uint8)
    order, bits = rng.choice(["rgb", "bgr", "rgba", "bgra"]), rng.choice([8, 16])
    pixels = rgb[..., ["rgb".find(channel) for channel in order]].copy()
    pixels = pixels.astype(np.uint16) * 257 - (pixels > 0) if bits == 16 else pixels
    message = raw(np.ascontiguousarray(pixels), f"{order}{bits}", rng.integers(6), bool(seed % 2))
    assert np.array_equal(image_rgb(message), rgb)


@pytest.mark.parametrize("pattern", ["rggb", "bggr", "gbrg", "grbg"])
def test_bayer_patterns_keep_their_colours(pattern):
    colour = {"r": 200, "g": 100, "b": 20}
    mosaic = np.tile(np.uint8([colour[c] for c in pattern]).reshape(2, 2), (4, 4))
    assert image_rgb(raw(mosaic, f"bayer_{pattern}8"))[4, 4].tolist() == [200, 100, 20]


@pytest.mark.parametrize(
    ("encoding", "pair"), [("yuv422", [90, 81, 240, 81]), ("yuyv", [81, 90, 81, 240])]
)
def test_yuv_red_is_red(encoding, pair):
    red = image_rgb(raw(np.uint8(pair).reshape(1, 2, 2), encoding))
    assert np.allclose(red, [255, 0, 0], atol=2)


@pytest.mark.parametrize(
    ("name", "stored"),
    [
        ("png", RGB[..., ::-1]),
        ("rgb8; png compressed bgr8", RGB[..., ::-1]),
        ("rgb8; png compressed rgb8", RGB),
    ],
)
def test_compressed_images_come_out_as_rgb(name, stored):
    message = SimpleNamespace(format=name, data=cv2.imencode(".png", stored)[1])
    assert np.array_equal(image_rgb(message), RGB)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"encoding": "rainbow"}, "'rainbow'"),
        ({"encoding": "32FC1"}, "'32FC1'"),
        ({"step": 3}, "step 3"),
        ({"data": b"123"}, "3 bytes"),
        ({"width": 10**6}, "8192"),
        ({"format": "jpeg"}, "damaged"),
    ],
)
def test_bad_images_are_refused_by_cause(change, cause):
    with pytest.raises(TactileError, match=cause):
        image_rgb(SimpleNamespace(**vars(raw(RGB, "rgb8")) | change))


BRIDGE = """
import pickle, sys
import numpy as np
from cv_bridge import CvBridge
from sensor_msgs.msg import Image
bridge, names = CvBridge(), ("height", "width", "encoding", "is_bigendian", "step", "data")
ours = pickle.load(sys.stdin.buffer)
rgb, depth = (bridge.imgmsg_to_cv2(Image(**m), e) for m, e in zip(ours, ("rgb8", "passthrough")))
made = [bridge.cv2_to_imgmsg(bridge.imgmsg_to_cv2(Image(**ours[0]), e), e)
        for e in ("rgb8", "bgr8", "rgba8", "bgra8", "rgb16", "mono8")]
jpeg = bridge.cv2_to_compressed_imgmsg(rgb[..., ::-1].copy(), "png")
pickle.dump((rgb.tolist(), depth.tolist(), [{n: getattr(m, n) for n in names} for m in made],
             {"format": jpeg.format, "data": jpeg.data}), sys.stdout.buffer)
"""


def test_the_real_cv_bridge_reads_ours_and_we_read_its():
    def system_python(code, data=b""):
        return subprocess.run(
            ["/usr/bin/python3", "-c", code], input=data, capture_output=True, env={}
        )

    if system_python("import cv_bridge, sensor_msgs.msg, cv2").returncode:
        pytest.skip("python3-cv-bridge is not installed")
    depth = RGB[..., 0] / np.float32(7)
    names = ("height", "width", "encoding", "is_bigendian", "step")
    ours = [
        {name: getattr(message, name) for name in names} | {"data": bytes(message.data)}
        for message in (
            image_message(RGB, header(0, "")),
            image_message(depth, header(0, ""), "32FC1"),
        )
    ]
    done = system_python(BRIDGE, pickle.dumps(ours))
    assert not done.returncode, done.stderr
    their_rgb, their_depth, made, compressed = pickle.loads(done.stdout)
    assert np.array_equal(their_rgb, RGB)
    assert np.array_equal(their_depth, depth)
    for fields in [*made[:-1], compressed]:
        assert np.array_equal(image_rgb(SimpleNamespace(**fields)), RGB)
    assert np.allclose(
        image_array(SimpleNamespace(**made[-1])), RGB @ [0.299, 0.587, 0.114], atol=1
    )


def test_rotations_agree_with_the_library_behind_tf_transformations():
    for angles in np.random.default_rng(1).uniform(-4, 4, (100, 3)):
        assert np.allclose(quaternion_from_euler(*angles), np.roll(euler2quat(*angles, "sxyz"), -1))


def test_stamps_survive_a_round_trip():
    for stamp_s in [0.0, 0.9999999999, *np.random.default_rng(2).uniform(0, 2e9, 100)]:
        assert seconds(header(stamp_s, "").stamp) == pytest.approx(stamp_s, abs=1e-6, rel=0)
