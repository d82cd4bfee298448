"""Fuzz our own parsers: python test/fuzz.py -max_total_time=600. Only their own errors may come."""

import io
import sys
from contextlib import suppress
from types import SimpleNamespace

import atheris

with atheris.instrument_imports(include=["tactile_core", "tactile_drivers"]):
    from tactile_core.depth import message_depth_m
    from tactile_core.errors import TactileError
    from tactile_drivers.force_torque.netft import NetFtSource, Settings
    from tactile_drivers.force_torque.serial_sensors import BotaSource, Framer, RobotiqSource
    from tactile_drivers.gel.mjpeg import read_part
    from tactile_drivers.pads.serial_link import parse_line


def serial_frames(data):
    # With the CRC taken as right, or no input would ever reach what follows it.
    for source, sync, size in (
        (RobotiqSource("none", 1000), b"\x20\x4e", 16),
        (BotaSource("none", 100, 1000), b"\xaa", 37),
    ):
        framer = Framer(sync, size, lambda frame: True)
        for frame in framer.feed(data[:20])[0] + framer.feed(data[20:])[0]:
            source.wrench(frame)


def datagrams(data):
    source = NetFtSource("none", 1, 1, 1000)
    source.begin(Settings(1e-6, 1e-6, 1000))
    source.samples([data[:72], data[72:]])


def depth(data):
    for form in ("16UC1; compressedDepth png", "32FC1; compressedDepth rvl"):
        with suppress(TactileError):
            message_depth_m(SimpleNamespace(format=form, data=data))


def mjpeg(data):
    with suppress(ConnectionError):
        read_part(io.BytesIO(b"--b\r\n" + data))


PARSERS = (serial_frames, datagrams, depth, mjpeg, Settings.parse, lambda data: parse_line(data, 3))


def one_input(data):
    with suppress(TactileError):
        PARSERS[data[0] % len(PARSERS) if data else 0](data[1:])


if __name__ == "__main__":
    atheris.Setup([sys.argv[0], "-rss_limit_mb=1500", "-timeout=10", *sys.argv[1:]], one_input)
    atheris.Fuzz()
