"""Fixed byte strings, and emulators on loopback and on pseudo-terminals."""

import os
import select
import struct
import threading
import time
import tty
from itertools import pairwise

import numpy as np
import pytest
from geometry_msgs.msg import WrenchStamped
from support import DATA, needs_data, refusal, tactile
from tactile_manipulation.msg import Touch
from tf2_msgs.msg import TFMessage

from tactile_core.errors import TactileError
from tactile_core.geometry import quaternion_from_euler, rotation_matrix
from tactile_core.messages import header, transform_message, wrench_message, xyz
from tactile_core.stamps import seconds
from tactile_drivers.force_torque import netft
from tactile_drivers.force_torque.serial_sensors import (
    BotaSource,
    Framer,
    RobotiqSource,
    crc_modbus,
    crc_x25,
)
from tactile_drivers.force_torque.table import read_wrenches
from tactile_drivers.recordings.writer import BagWriter
from tactile_perception import WrenchConditioner
from tactile_sim.netft import NetFtEmulator

ROBOTIQ_FRAME = bytes.fromhex("20 4E 64 00 38 FF E8 03 0A 00 EC FF F4 01 68 E5")
PAGE = "<a><cfgcpf>1000</cfgcpf><cfgcpt>100</cfgcpt>"
PAGE += "<scfgfu>{}</scfgfu><scfgtu>{}</scfgtu><comrdtrate>7000</comrdtrate></a>"


def test_fixed_byte_strings():
    assert (crc_modbus(b"123456789"), crc_x25(b"123456789")) == (b"\x37\x4b", b"\x6e\x90")
    assert crc_modbus(RobotiqSource.START[:-2]) == RobotiqSource.START[-2:]
    assert crc_modbus(ROBOTIQ_FRAME[:14]) == ROBOTIQ_FRAME[14:]
    assert RobotiqSource("x", 1000).wrench(ROBOTIQ_FRAME) == (1, -2, 10, 0.01, -0.02, 0.5)
    bota = bytes.fromhex(
        "aa 0000 0000803f 000000c0 00002041 0000003f 00000000 000080be 10270000 0000c841 0000"
    )
    assert BotaSource("x", 100, 1000).wrench(bota) == (1, -2, 10, 0.5, 0, -0.25)
    assert netft.START.hex() == "1234000200000000"
    record = bytes.fromhex("00000001 00000002 00020000 ffffffff" + "00000000" * 4 + "00000100")
    assert netft.RECORD.unpack(record) == (1, 2, 1 << 17, -1, 0, 0, 0, 0, 256)


def test_the_boxs_units_are_converted_and_never_guessed():
    settings = netft.Settings.parse(PAGE.format("lbf", "lbf-in").encode())
    assert (settings.newtons_per_count, settings.newton_metres_per_count) == pytest.approx(
        (4.448222e-3, 1.129848e-3)
    )
    for page in (PAGE.format("stone", "Nm"), PAGE.format("N", "Nm").replace("1000", "0"), "<html>"):
        with pytest.raises(TactileError, match="scale or unit"):
            netft.Settings.parse(page.encode())


def robotiq_frame(count, saturated=False):
    body = b"\x20\x4e" + struct.pack("<6h", count, 0x4E20, 32767 if saturated else 1000, 0, 0, 0)
    return body + crc_modbus(body)


def bota_frame(count, saturated=False):
    body = struct.pack("<H6fIf", 2 * saturated, count / 100, 200, 10, 0, 0, 0, count, 25)
    return b"\xaa" + body + crc_x25(body)


@pytest.mark.parametrize("seed", range(20))
def test_frames_survive_any_split_and_only_the_damaged_are_lost(seed):
    rng = np.random.default_rng(seed)
    framer = Framer(b"\x20\x4e", 16, lambda f: crc_modbus(f[:14]) == f[14:])
    frames, hit = [robotiq_frame(n) for n in range(60)], rng.random(60) < 0.2
    stream = b"".join(
        f[: rng.integers(1, 14)] + rng.bytes(1) if bad else f
        for f, bad in zip(frames, hit, strict=True)
    )
    cuts = [0, *sorted(rng.integers(len(stream), size=40)), len(stream)]
    found = [frame for a, b in pairwise(cuts) for frame in framer.feed(stream[a:b])[0]]
    assert found == [frame for frame, bad in zip(frames, hit, strict=True) if not bad]


class SerialSensor(threading.Thread):
    """Streams from power-on. Frame n reads n/100 N; each 7th is corrupt, each 11th saturated."""

    def __init__(self, kind, link, first=0):
        super().__init__(daemon=True)
        self.kind, self.count, self.stalled, self.plugged = kind, first, False, True
        self.master, self.slave = os.openpty()
        tty.setraw(self.slave)
        link.unlink(missing_ok=True)
        link.symlink_to(os.ttyname(self.slave))
        os.set_blocking(self.master, False)
        self.start()

    def run(self):
        streaming = True
        while self.plugged:
            if select.select([self.master], [], [], 0.01)[0]:
                command = os.read(self.master, 200)
                streaming = command in (RobotiqSource.START, b"R")
                os.write(self.master, b"r,0,%c,0\r\n" % command[0] if self.kind == "bota" else b"")
            elif streaming and not self.stalled:
                self.count += 1
                frame = bytearray(
                    (bota_frame if self.kind == "bota" else robotiq_frame)(
                        self.count, self.count % 11 == 0
                    )
                )
                frame[5] ^= self.count % 7 == 0
                for piece in (frame[:3], frame[3:]):
                    if select.select([], [self.master], [], 0)[1]:
                        os.write(self.master, piece)
        os.close(self.master)
        os.close(self.slave)

    def unplug(self):
        self.plugged = False
        self.join()


@pytest.mark.parametrize("kind", ["robotiq", "bota"])
def test_a_serial_sensor_through_corruption_a_stall_and_a_replug(ros, tmp_path, kind):
    sensor = SerialSensor(kind, port := tmp_path / "tty")
    heard = ros.listen(WrenchStamped, "wrench_raw")
    ros.start("force_torque", source=kind, port=port)
    assert int(ros.wait_for_status("force_torque", "saturated")["corrupt"]) > 0
    sensor.stalled = True
    ros.wait_for_status("force_torque", "no valid frames")
    sensor.unplug()
    ros.wait_for_status("force_torque", "Cannot open")
    sensor = SerialSensor(kind, port, first=5000)
    ros.wait(lambda: heard[-1].wrench.force.x > 50.5)
    sensor.unplug()
    counts = [round(message.wrench.force.x * 100) for message in heard]
    assert all(count % 7 and count % 11 for count in counts)
    assert counts == sorted(set(counts))
    assert {(m.wrench.force.y, m.wrench.force.z) for m in heard} == {(200, 10)}
    assert (np.diff([seconds(m.header.stamp) for m in heard]) > 0).all()


def test_a_net_ft_through_splits_reordering_saturation_and_a_stall(ros):
    late = []

    def mangle(count, record):
        if count % 10 == 1:
            late.append(record)
            return []
        faults = {
            2: [record, *late[-1:]],
            4: [record[:20], record[20:]],
            6: [record[:8] + struct.pack(">I", 0x80020000) + record[12:]],
            8: [record, record],
        }
        return faults.get(count % 10, [record])

    heard = ros.listen(WrenchStamped, "wrench_raw")
    with NetFtEmulator(200) as box:
        box.mangle = mangle
        driver = ros.start("force_torque", **box.parameters())["force_torque"]
        figures = ros.wait_for_status("force_torque", "saturated")
        assert min(int(figures[kind]) for kind in ("lost", "reordered", "corrupt", "saturated")) > 0
        box.mangle = lambda count, record: []
        ros.wait_for_status("force_torque", "sends no data")
        box.mangle, before = mangle, len(heard)
        ros.wait(lambda: len(heard) > before + 30)
        driver.close()
        ros.wait(lambda: box.streaming_to is None)
    counts = [round(message.wrench.force.x * 1000) for message in heard]
    assert {count % 10 for count in counts} == {0, 2, 3, 5, 7, 8, 9}
    assert counts == sorted(set(counts))
    assert heard[-1].wrench.force.z == 10


def test_7_khz_is_averaged_down_to_1_khz():
    with NetFtEmulator(7000) as box:
        source, samples = netft.NetFtSource(**box.parameters(), max_rate_hz=1000), []
        source.open()
        while len(samples) < 100:
            samples += source.read() or []
        source.close()
    assert [s.wrench[0] for s in samples[:100]] == pytest.approx(0.004 + 0.007 * np.arange(100))


@pytest.mark.parametrize("source", ["netft", "robotiq", "bota"])
def test_no_driver_has_a_default_address(source):
    assert "There is no default" in refusal("run", "force_torque", f"source:={source}")


def test_a_table_reads_the_same_from_a_spreadsheet_and_names_a_bad_row(tmp_path):
    (clean := tmp_path / "a.csv").write_text("time_s,fx,fy,fz,tx,ty,tz\n0.5,1,2,3,4,5,-6.5\n")
    (messy := tmp_path / "b.csv").write_text(
        "Run 1\n\nFz (N);FX;Force Y;Mx;My;Mz (Nm);Time (s)\r\n3;1;2;4;5;-6,5;0,5\r\n;;;\r\n"
    )
    assert (
        list(read_wrenches(clean, 0))
        == list(read_wrenches(messy, 0))
        == [(0.5, (1, 2, 3, 4, 5, -6.5))]
    )
    clean.write_text("fx,fy,fz,tx,ty,tz\n1,2,3,4,5,6\n1,2,3\n")
    assert "give the rows' rate" in refusal("eval", clean, "--out", tmp_path / "out")
    assert "line 3: the row is too short: it has no tx" in refusal(
        "eval", clean, "--fps", 10, "--out", tmp_path / "out"
    )


@pytest.mark.parametrize("typed", ["4,800.125", "4.800,125", "4\xa0800,125", "4'800.125"])
def test_a_thousands_mark_beside_a_decimal_mark_is_read(tmp_path, typed):
    (table := tmp_path / "a.csv").write_text(f'fx,fy,fz,tx,ty,tz\n"{typed}",2,3,4,5,6\n', "utf-8")
    assert next(iter(read_wrenches(table, 10)))[1][0] == 4800.125


def test_a_replayed_table_is_zeroed_and_its_contact_found(ros, tmp_path):
    (table := tmp_path / "a.csv").write_text(
        "fx,fy,fz,tx,ty,tz\n" + "0,0,20,0,0,0\n" * 200 + "0,0,26,0,0,0\n" * 30
    )
    felt, contacts = ros.listen(WrenchStamped, "wrench"), ros.listen(Touch, "wrench_contact")
    nodes = ros.start("force_torque", source="csv", path=table, rate_hz=100)
    assert not ros.call("wrench/zero").success
    ros.wait(lambda: len(felt) > 30)
    assert ros.call("wrench/zero").success
    ros.wait(lambda: not contacts[-1].touching)
    ros.wait(lambda: nodes["force_torque"].finished)
    assert (len(felt), felt[-1].wrench.force.z, contacts[-1].touching) == (
        230,
        pytest.approx(6),
        True,
    )


@pytest.mark.parametrize("rate_hz", [1000, 7000])
def test_the_filter_passes_its_cutoff_at_minus_3_db_at_any_rate(rate_hz):
    conditioner, times_s = WrenchConditioner(cutoff_hz=10), np.arange(rate_hz) / rate_hz
    felt = [
        conditioner.process([np.sin(20 * np.pi * t) * 9, 0, 0, 0, 0, 0], t).wrench[0]
        for t in times_s
    ]
    assert max(felt[rate_hz // 2 :]) == pytest.approx(9 / 2**0.5, rel=0.02)
    with pytest.raises(TactileError, match="not steady"):
        conditioner.zero()


def hanging_tool(angles_rad):
    """The sensor's orientation, and what it reads under a 1.2 kg tool."""
    turn = quaternion_from_euler(*angles_rad)
    weight_n = rotation_matrix(turn).T @ (0, 0, -1.2 * 9.80665)
    return turn, np.append(weight_n, np.cross((0.01, -0.02, 0.08), weight_n)) + np.array(
        [3, -1, 2, 0.1, 0, 0.2]
    )


def posed_bag(path, poses):
    rng = np.random.default_rng(0)
    with BagWriter(path) as bag:
        for index in range(60 * len(poses)):
            (turn, wrench), stamp_s = hanging_tool(poses[index // 60]), 1 + index / 50
            frame = transform_message(header(stamp_s, "base_link"), "ft", (0, 0, 1), turn)
            bag.write("/tf", index, TFMessage(transforms=[frame]))
            bag.write(
                "/wrench_raw",
                index,
                wrench_message(wrench + rng.normal(0, 0.01, 6), header(stamp_s, "ft")),
            )
    return path


def test_a_calibrated_payload_is_removed_in_a_new_pose(ros, tmp_path):
    bag = posed_bag(tmp_path / "bag", np.random.default_rng(1).uniform(-1, 1, (6, 3)))
    found = tactile("calibrate", "payload", bag, "--name", "tool", "--calibration-dir", tmp_path)
    assert [found["mass_kg"], *found["centre_m"]] == pytest.approx(
        [1.2, 0.01, -0.02, 0.08], abs=2e-3
    )
    assert found["held_out_rms_n"] < 0.05
    ros.start("wrench", payload="tool", calibration_dir=tmp_path)
    felt, (turn, wrench) = ros.listen(WrenchStamped, "wrench"), hanging_tool((2.5, 0.4, 1))
    raw, frames = ros.publisher(WrenchStamped, "wrench_raw"), ros.publisher(TFMessage, "/tf")
    raw.publish(wrench_message(wrench, header(time.time(), "ft")))
    ros.wait_for_status("wrench", "No transform")
    assert not felt
    frames.publish(
        TFMessage(transforms=[transform_message(header(5, "base_link"), "ft", (0, 0, 0), turn)])
    )
    ros.wait(lambda: raw.publish(wrench_message(wrench, header(5, "ft"))) or felt)
    assert xyz(felt[0].wrench.force, felt[0].wrench.torque) == pytest.approx(np.zeros(6), abs=0.03)


def test_poses_that_only_spin_about_the_vertical_are_refused(tmp_path):
    bag = posed_bag(tmp_path / "bag", [(0.02 * n, 0, n) for n in range(5)])
    assert "too alike" in refusal(
        "calibrate", "payload", bag, "--name", "t", "--calibration-dir", tmp_path
    )


@needs_data
def test_a_real_task_board_run_shows_contacts(tmp_path):
    summary = tactile(
        "eval",
        DATA / "wrench" / "platonics_taskboard" / "trial1.csv",
        "--fps",
        20,
        "--out",
        tmp_path,
    )
    assert (summary["warnings"], summary["wrench"]["samples"] > 5500) == ([], True)
    assert summary["wrench"]["contact_events"] > 3
    assert 10 < summary["wrench"]["peak_force_n"] < 35
