"""Cameras are emulated at sysfs, udev and cv2.VideoCapture; the R1.5 at its HTTP stream."""

import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from io import BytesIO
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from cameras import FPS, VIEW, ZOOM, Bus
from sensor_msgs.msg import Image
from support import refusal, tactile, write_folder

from tactile_core.errors import TactileError
from tactile_core.images import encode_jpeg, image_rgb
from tactile_core.profiles import SensorProfile
from tactile_core.stamps import seconds
from tactile_drivers.gel.digit import DigitSource
from tactile_drivers.gel.mjpeg import read_part
from tactile_drivers.gel.uvc import UvcSource
from tactile_drivers.reader import Reader


@pytest.fixture
def bus(tmp_path, monkeypatch):
    return Bus(tmp_path).install(monkeypatch)


def first_frame(source):
    source.open()
    return next(frame for frame in iter(source.read, 0) if frame)


def test_devices_lists_each_sensor_once(bus):
    bus.plug("D20001")
    bus.plug("2BNN4ZE7", "GelSight Mini R0B 2BNN-4ZE7", ("0c45", "636d"))
    listed = [(camera["serial"], camera["profile"]) for camera in tactile("devices")]
    assert listed == [("D20001", "digit"), ("2BNN-4ZE7", "gelsight_mini")]


@pytest.mark.parametrize("kind", [UvcSource, DigitSource])
@pytest.mark.parametrize(("firmware", "zoom"), [("0200", 0xAAA), ("0101", 170)])
def test_a_digit_is_chosen_by_serial_lit_warmed_up_and_turned(bus, kind, firmware, zoom):
    other, unit = bus.plug("D20001"), bus.plug("D20002", firmware=firmware)
    frame = first_frame(kind(SensorProfile.load("digit"), "d20002", led_level=10))
    assert np.array_equal(frame.rgb, np.rot90(VIEW))
    assert (unit.settings[ZOOM], unit.settings[FPS]) == (zoom, 60)
    assert ZOOM not in other.settings
    assert time.monotonic() - frame.captured_s >= 0.02


@pytest.mark.parametrize("source", ["uvc", "digit"])
def test_the_stream_mode_sets_size_before_rate(bus, ros, source):
    unit, images = bus.plug("D20001"), ros.listen(Image, "image_raw")
    ros.start("digit", stream="vga15", source=source)
    ros.wait(lambda: images)
    assert (images[0].width, images[0].height, unit.settings[FPS]) == (480, 640, 15)


def test_a_mini_is_cropped_and_a_cut_jpeg_is_withheld(bus):
    full = np.full((2464, 3280, 3), 255, np.uint8)
    full[352:-352, 468:-468] = cv2.resize(VIEW, (2344, 1760))
    unit = bus.plug("2BNN4ZE7", "GelSight Mini R0B 2BNN-4ZE7", jpeg=encode_jpeg(full, 90))
    source = UvcSource(SensorProfile.load("gelsight_mini"), "2bnn4ze7")
    assert cv2.absdiff(first_frame(source).rgb, VIEW).mean() < 2
    unit.jpeg = unit.jpeg[: len(unit.jpeg) // 2]
    assert source.read() is None


@pytest.mark.parametrize(
    ("profile", "serial", "cause"),
    [
        ("digit", "D9", "serial D9 is attached .*D20001"),
        ("digit", "", "Several cameras"),
        ("generic", "", "names no camera"),
    ],
)
def test_no_camera_is_guessed(bus, profile, serial, cause):
    bus.plug("D20001")
    bus.plug("D20002")
    with pytest.raises(TactileError, match=cause):
        UvcSource(SensorProfile.load(profile), serial).open()


def test_the_node_reports_and_outlives_absence_tearing_a_hang_and_a_replug(bus, ros):
    images = ros.listen(Image, "image_raw")
    nodes = ros.start("digit")
    ros.wait_for_status("gel_driver", "No camera named 'DIGIT'")
    unit = bus.plug("D20001")
    ros.wait(lambda: len(images) > 5)
    assert 0.02 <= time.time() - seconds(images[-1].header.stamp) < 1
    unit.fault = "tear"
    assert int(ros.wait_for_status("gel_driver", "Torn frames")["torn"]) > 0
    unit.fault = "hang"
    assert float(ros.wait_for_status("gel_driver", "stopped answering")["age_s"]) > 1
    bus.unplug(unit)
    bus.plug("D20002")
    ros.wait_for_status("gel_driver", "No camera with serial D20001")
    bus.plug("D20001")
    figures = ros.wait_for_status("gel_driver", "OK")
    assert (int(figures["reconnects"]), float(figures["rate_hz"]) > 0) == (1, True)
    assert all(np.array_equal(image_rgb(image), np.rot90(VIEW)) for image in images)
    assert nodes["touch"].hardware_id == "D20001"


def test_a_slow_consumer_gets_the_newest_reading():
    readings, got, free = iter(range(50)), [], threading.Event()

    def read():
        if (value := next(readings, None)) is None:
            free.set()
            raise EOFError
        return value

    source = SimpleNamespace(name="counter", open=lambda: None, close=lambda: None, read=read)
    reader = Reader(source, lambda value: (free.wait(), got.append(value)))
    reader.start()
    time.sleep(0.3)
    reader.stop()
    assert (got[-1], reader.dropped + len(got)) == (49, 50)
    assert len(got) <= 2


def part(jpeg, sent_s):
    head = f"Content-Type: image/jpeg\r\nContent-Length: {len(jpeg)}\r\n"
    head += f"X-Timestamp: {sent_s:.6f}\r\n\r\n"
    return b"--boundarydonotcross\r\n" + head.encode() + jpeg + b"\r\n"


def test_mjpeg_parts_survive_any_payload_and_refuse_bad_lengths():
    rng = np.random.default_rng(0)
    payloads = [rng.bytes(rng.integers(1, 300)) + b"\r\n--boundarydonotcross" for _ in range(50)]
    stream = BytesIO(b"".join(part(payload, index) for index, payload in enumerate(payloads)))
    assert [read_part(stream) for _ in payloads] == list(zip(payloads, range(50), strict=True))
    for length in (b"-1", b"99999999999", b"many"):
        with pytest.raises(ConnectionError):
            read_part(BytesIO(b"--b\r\nContent-Length: " + length + b"\r\n\r\n"))


def test_an_r15_stream_is_read_through_splits_and_a_dropped_connection(ros):
    jpeg = encode_jpeg(cv2.resize(VIEW, (480, 640)), 95)

    class Streamer(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header(
                "Content-Type", "multipart/x-mixed-replace;boundary=boundarydonotcross"
            )
            self.end_headers()
            for _ in range(25):
                data = part(jpeg, time.monotonic() + 5000)
                for piece in (data[:30], data[30:900], data[900:]):
                    self.connection.send(piece)
                    time.sleep(0.004)

    with ThreadingHTTPServer(("127.0.0.1", 0), Streamer) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        images = ros.listen(Image, "image_raw")
        nodes = ros.start(
            "gelsight_r15", url=f"http://127.0.0.1:{server.server_port}/?action=stream"
        )
        ros.wait(lambda: nodes["gel_driver"].reader.reconnects and len(images) > 16)
        nodes["gel_driver"].close()
        server.shutdown()
    assert cv2.absdiff(image_rgb(images[-1]), cv2.resize(VIEW, (240, 320))).mean() < 3
    assert 0 < time.time() - seconds(images[-1].header.stamp) < 3


def test_the_r15_has_no_default_address():
    assert "Set `url`" in refusal("run", "gelsight_r15")


@pytest.mark.parametrize("as_video", [False, True])
def test_replay_keeps_order_and_rate(ros, tmp_path, as_video):
    frames = [np.full((48, 64, 3), 20 * index, np.uint8) for index in range(12)]
    path = write_folder(tmp_path / "clip", frames)
    if as_video:
        video = cv2.VideoWriter(
            path := tmp_path / "clip.avi", cv2.VideoWriter.fourcc(*"MJPG"), 20, (64, 48)
        )
        for frame in frames:
            video.write(frame)
        video.release()
    images = ros.listen(Image, "image_raw")
    nodes = ros.start("replay", path=path)
    ros.wait(lambda: nodes["gel_driver"].finished)
    assert [round(image.data[0] / 20) for image in images] == list(range(12))
    periods_s = np.diff([seconds(image.header.stamp) for image in images])
    assert np.median(periods_s) == pytest.approx(1 / 20 if as_video else 1 / 30, rel=0.02)
