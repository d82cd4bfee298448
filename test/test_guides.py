"""Each guide's files and commands, as a reader types them. A rig runs until the next heading."""

import os
import re
import subprocess
import sys
import time
from contextlib import ExitStack

import pytest
from sensor_msgs.msg import JointState
from support import ROOT, interrupt, toured, write_bag

from tactile_tools.rig import load_rig
from tactile_tools.running import start_rig

GUIDES = ROOT / "docs" / "guides"
RIG_RUNS_S = 5


class Reader:
    """A terminal whose `tactile` finds emulated cameras."""

    def __init__(self, ros, folder):
        self.ros, self.folder, self.printed = ros, folder, ""
        (command := folder / "tactile").write_text(
            f'#!/bin/sh\nexec "{sys.executable}" "{ROOT / "test" / "cameras.py"}" "$@"\n'
        )
        command.chmod(0o755)
        self.options = {
            "cwd": folder,
            "env": os.environ | {"PATH": f"{folder}:{os.environ['PATH']}", "ROS_HOME": str(folder)},
            "stdin": subprocess.PIPE,
            "stdout": subprocess.PIPE,
            "stderr": subprocess.STDOUT,
            "text": True,
        }

    def follow(self, guide):
        for section in (GUIDES / f"{guide}.md").read_text().split("\n## "):
            with ExitStack() as rigs:
                for kind, text in re.findall(r"^```(\w+)\n(.*?)^```", section, re.S | re.M):
                    if kind != "sh":
                        title, content = text.split("\n", 1)
                        (self.folder / title.removeprefix("# ")).write_text(content)
                    for line in text.splitlines() if kind == "sh" else ():
                        self.type(line, rigs)
        assert "level: error" not in self.printed
        return self.printed

    def type(self, line, rigs):
        if line == "source .venv/bin/activate":
            return
        if line == "make demo":  # the tests already run in what it builds
            plan = subprocess.check_output(["make", "-n", "demo"], cwd=ROOT, text=True)
            line = re.search(r"^\.venv/bin/(tactile .*)", plan, re.M)[1]
        child = subprocess.Popen(["bash", "-c", line], **self.options)
        rigs.callback(child.kill)
        if "tactile run" in line:
            seen = len(self.ros.statuses())  # the workcell may be the reader's robot
            self.ros.wait(lambda: any(s.name != "/workcell" for s in self.ros.statuses()[seen:]))
            rigs.callback(self.end, child, time.monotonic() + RIG_RUNS_S)
            return
        child.stdin.write("\n\n")  # for any prompts
        child.stdin.flush()
        self.ros.wait(lambda: child.poll() is not None, 120)
        self.printed += (output := child.communicate()[0])
        assert child.returncode == 0, (line, output)

    def end(self, rig, end_s):
        self.ros.wait(lambda: time.monotonic() > end_s)
        assert rig.poll() is None, rig.communicate()[0]
        interrupt(rig)


@pytest.fixture
def reader(ros, tmp_path):
    return Reader(ros, tmp_path)


def test_every_guide_is_followed():
    assert all(f"test_{page.stem}" in globals() for page in GUIDES.glob("*.md"))


def test_first_run(reader):
    printed = reader.follow("first_run")
    assert "objects: delivered" in printed
    assert "state: running" in printed
    assert (reader.folder / "out" / "pick" / "animation.gif").stat().st_size > 10_000


def test_my_digit(reader):
    printed = reader.follow("my_digit")
    assert "serial: D20001" in printed
    assert "has_reference: 'True'" in printed
    assert int(re.search(r"touch_events: (\d+)", printed)[1]) >= 3
    assert (reader.folder / "tactile_calibrations" / "D20001.depth.json").exists()


def test_my_sensor(reader):
    assert "accuracy: 1.0" in reader.follow("my_sensor")


def test_my_robot(ros, reader):
    robot = load_rig("workcell", {"only": "workcell", "use_sim_time": False})
    robot.nodes[0].remaps += [
        "wrench_raw:=/force_torque_sensor_broadcaster/wrench",
        "twist_cmd:=/servo_node/delta_twist_cmds",
    ]
    world = start_rig(ros.graph, robot)["workcell"].world
    start_m = world.tool.position_m[2]
    reader.follow("my_robot")
    assert world.tool.position_m[2] < start_m - 0.005


def test_my_bags(reader):
    write_bag(reader.folder / "my_bag", [rgb for rgb, _ in toured(profile="digit")[:60]])
    printed = reader.follow("my_bags")
    assert float(re.search(r" accuracy: ([\d.]+)", printed)[1]) > 0.9


def test_my_policy(ros, reader):
    joints = ros.listen(JointState, "joint_states")
    assert "state: running" in reader.follow("my_policy")
    assert abs(joints[-1].position[1] - joints[0].position[1]) > 0.005
