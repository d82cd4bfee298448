"""A rig that is killed, paused, looped, starved of disk, or fed the absurd."""

import os
import resource
import shutil
import signal
import subprocess
import sys
import zlib
from contextlib import ExitStack
from importlib import import_module

import numpy as np
import pytest
from geometry_msgs.msg import TwistStamped
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState
from std_srvs.srv import SetBool
from support import interrupt, process, speed, tactile
from tactile_manipulation.msg import Touch

from tactile_core.messages import header
from tactile_core.runtime import Graph
from tactile_drivers.recordings.bags import Bag
from tactile_tools.bench.processes import node_child
from tactile_tools.bench.soak import soak
from tactile_tools.rig import load_rig
from tactile_tools.running import start_rig


class Cell:
    """The picking rig, a process a node, as under ros2 launch."""

    def __init__(self, ros, stack):
        self.ros, self.stack = ros, stack
        self.rig = load_rig("pick", {"speed_m_s": 0.01, "gel_fps": 15, "camera_fps": 1})
        self.twists = ros.listen(TwistStamped, "twist_cmd")
        self.joints = ros.listen(JointState, "joint_states")
        self.children = {node.path: self.start(node) for node in self.rig.nodes}

    def start(self, node):
        return self.stack.enter_context(node_child(self.rig, node)).process

    def set_going(self):
        """As an operator does after any fault."""
        ros = self.ros
        ros.call("pick/stop")
        ros.insist("wrench/zero")
        ros.insist("command_gate/enable", SetBool, data=True)
        self.twists.clear()
        ros.wait(lambda: ros.call("pick/start") and any(map(speed, self.twists[-5:])))

    def travel_rad(self, duration_s):
        self.joints.clear()
        self.ros.wait(lambda: self.joints)
        before = np.array(self.joints[-1].position)
        self.ros.graph.spin_for(duration_s)
        return np.abs(self.joints[-1].position - before).max()

    def alive(self):
        return all(child.poll() is None for child in self.children.values())


@pytest.fixture
def cell(ros):
    with ExitStack() as stack:
        yield Cell(ros, stack)


@pytest.mark.timeout(400)
def test_each_node_can_be_killed_and_restarted_and_the_arm_waits_to_be_asked(ros, cell):
    for node in cell.rig.nodes:
        cell.set_going()
        cell.children[node.path].kill()
        ros.graph.spin_for(0.8)
        cell.twists.clear()
        cell.children[node.path] = cell.start(node)
        ros.wait_for_status(f"/{node.path}", "")
        if node.kind not in ("cloud", "objects", "grasp_planner"):  # the policy does without them
            assert cell.travel_rad(0.5) < 3e-4, node.path
            assert not any(map(speed, cell.twists)), node.path
    cell.set_going()
    assert cell.travel_rad(0.5) > 1e-3
    assert cell.alive()


def test_a_paused_clock_stops_the_arm_and_ends_the_move(ros, cell):
    cell.set_going()
    cell.children["workcell"].send_signal(signal.SIGSTOP)
    try:
        ros.graph.spin_for(0.3)
        cell.twists.clear()
        ros.wait_for_status("pick", "the clock stood still")
    finally:
        cell.children["workcell"].send_signal(signal.SIGCONT)
    ros.graph.spin_for(1)
    assert cell.twists
    assert not any(map(speed, cell.twists))
    cell.set_going()
    assert cell.alive()


def test_a_bag_in_a_loop_ends_a_move_and_starts_none(ros, tmp_path):
    with Graph() as graph:
        source = load_rig("workcell", {"only": "workcell", "record": tmp_path / "bag"})
        world = start_rig(graph, source)["workcell"].world
        graph.spin(lambda: world.data.time > 2.5)
    records = [r for r in Bag(tmp_path / "bag").records() if r.topic.name != "/diagnostics"]
    outputs = {}
    for topic in {record.topic for record in records if "static" not in record.topic.name}:
        package, _, name = topic.type.replace("/", ".").rpartition(".")
        kind = getattr(import_module(package), name)
        outputs[topic.name] = ros.node.create_publisher(kind, topic.name, 100)
    clock, laps = ros.node.create_publisher(Clock, "/clock", 10), [0]

    def play():
        while True:
            last_ns = None
            for record in records:
                if record.time_ns != last_ns:
                    last_ns = record.time_ns
                    yield clock.publish(Clock(clock=header(last_ns / 1e9, "").stamp))
                if record.topic.name in outputs:
                    outputs[record.topic.name].publish(record.data)
            laps[0] += 1

    twists, touches = ros.listen(TwistStamped, "twist_cmd"), ros.listen(Touch, "left/touch")
    others = "touch,wrench,cloud,grip,guarded_move,command_gate"
    nodes = ros.start("workcell", only=others, workspace_m="")
    ros.node.create_timer(0.01, play().__next__)
    ros.wait(lambda: laps[0] == 1)
    assert not twists
    ros.insist("wrench/zero")
    ros.insist("command_gate/enable", SetBool, data=True)
    ros.wait(lambda: ros.call("guarded_move/start") and any(map(speed, twists)))
    ros.wait(lambda lap=laps[0]: laps[0] > lap)
    ros.graph.spin_for(0.5)
    twists.clear()
    touches.clear()
    ros.wait(lambda lap=laps[0]: laps[0] > lap + 1)
    assert nodes["guarded_move"].policy.state.startswith("stopped")
    assert not any(map(speed, twists))
    assert len(touches) > 50
    assert not any(touch.touching for touch in touches)


@pytest.fixture
def small_disk(tmp_path):
    mount = ["mount", "-t", "tmpfs", "-o", "size=260m", "tmpfs", tmp_path]
    if subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("mounting a small disk needs root")
    yield tmp_path
    subprocess.run(["umount", "--lazy", tmp_path], check=True)


@pytest.mark.parametrize("by", ["the recorder", "another program"])
def test_a_full_disk_ends_the_recording_and_nothing_else(ros, small_disk, by):
    touches = ros.listen(Touch, "touch")
    with process("run", "simulated_gel", f"record:={small_disk / 'bag'}") as child:
        ros.wait(lambda: len(touches) > 60)
        if by == "another program":
            child.send_signal(signal.SIGSTOP)  # so that it has no warning
            os.waitid(os.P_PID, child.pid, os.WSTOPPED)  # a write under way still takes space
            with (small_disk / "ballast").open("wb") as ballast:
                os.posix_fallocate(ballast.fileno(), 0, shutil.disk_usage(small_disk).free)
            child.send_signal(signal.SIGCONT)
        ros.wait_for_status("recorder", "Free some space")
        touches.clear()
        ros.wait(lambda: len(touches) > 30)
        interrupt(child)
    found = tactile("inspect", small_disk / "bag")
    assert child.returncode == 0
    assert found["topics"]["/image_raw"]["count"] > 30
    assert bool(found["warnings"]) == (by == "another program")


def test_a_killed_recorder_loses_only_its_last_moments(ros, tmp_path):
    out = ros.node.create_publisher(Touch, "touch", 100)
    with process("node", "recorder", "--ros-args", "-p", f"bag:={tmp_path / 'bag'}") as child:
        ros.wait(out.get_subscription_count)
        ros.graph.spin_for(0.3)
        for _ in range(20):
            out.publish(Touch())
        ros.graph.spin_for(2)
        child.kill()
    assert tactile("inspect", tmp_path / "bag")["topics"]["/touch"]["count"] == 20


def test_a_short_soak_works_and_reports_on_every_node():
    figures = soak(24)
    # On the system's clock, a busy machine rightly ends a goal early for stale inputs.
    assert figures["goals"]
    assert any(figures["topic twist_cmd"]["median_age_ms"])
    assert (figures["bag"]["messages"] > 1000, figures["bag"]["warnings"]) == (True, [])
    for node in load_rig("pick").nodes:
        row = figures[f"node {node.path}"]
        assert row["threads"][-1] <= row["threads"][2]
        assert row["memory_mb"][-1] > 20


def png_of(side_px):
    """A whole, valid file of a few hundred kilobytes at most."""

    def chunk(kind, data):
        return len(data).to_bytes(4) + kind + data + zlib.crc32(kind + data).to_bytes(4)

    packer, row = zlib.compressobj(), bytes(1 + side_px // 8)
    rows = b"".join(packer.compress(row) for _ in range(side_px)) + packer.flush()
    sizes = side_px.to_bytes(4) * 2 + bytes([1, 0, 0, 0, 0])
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", sizes) + chunk(b"IDAT", rows) + chunk(b"IEND", b"")


ABSURD = """
import numpy as np, sys, time
from pathlib import Path
from sensor_msgs.msg import CompressedImage, Image, PointCloud2
from tactile_core.clouds import cloud_points
from tactile_core.depth import message_depth_m
from tactile_core.errors import TactileError
from tactile_core.images import image_rgb, read_rgb
from tactile_perception import GraspPlanner, Intrinsics, TactileProcessor

png, planner = Path("large.png").read_bytes(), GraspPlanner()
rvl = bytes(12) + (60_000).to_bytes(4, "little") * 2 + bytes(64)
for attempt in (
    lambda: read_rgb(Path("large.png")),
    lambda: read_rgb(Path("huge.png")),
    lambda: image_rgb(CompressedImage(format="png", data=png)),
    lambda: image_rgb(Image(height=10**6, width=10**6, encoding="rgb8")),
    lambda: message_depth_m(CompressedImage(format="16UC1; compressedDepth", data=bytes(12) + png)),
    lambda: message_depth_m(CompressedImage(format="16UC1; compressedDepth rvl", data=rvl)),
    lambda: cloud_points(PointCloud2(height=10**5, width=10**5)),
    lambda: TactileProcessor().process(np.broadcast_to(np.uint8(0), (10**5, 10**5, 3)), 0),
    lambda: planner.plan(np.broadcast_to(np.float32(1), (10**5, 10**5)), Intrinsics(1, 1, 1, 1)),
    lambda: TactileProcessor(touch_model="huge.onnx"),
):
    try:
        attempt()
    except TactileError as error:
        print(error)
"""


def test_absurd_sizes_are_refused_under_a_memory_cap(tmp_path):
    (tmp_path / "large.png").write_bytes(png_of(12_000))
    (tmp_path / "huge.png").write_bytes(png_of(30_000))
    with (tmp_path / "huge.onnx").open("wb") as sparse:
        sparse.truncate(50 << 30)
    (tmp_path / "absurd.py").write_text(ABSURD)
    done = subprocess.run(
        [sys.executable, "absurd.py"],
        cwd=tmp_path,
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (400 << 20, 400 << 20)),
        capture_output=True,
        text=True,
    )
    refusals = done.stdout.splitlines()
    assert (done.returncode, len(refusals)) == (0, 10), done.stderr
    assert all("8192" in line or "limit" in line for line in refusals), refusals
