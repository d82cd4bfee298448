"""Every launch file under the real `ros2 launch`. No wheel has it, so these skip without ROS."""

import runpy
import signal
import socket
import subprocess

import pytest
from support import ROOT, interrupt, toured, write_folder

from tactile_core.share import shipped_names
from tactile_tools.rig import load_rig
from tactile_tools.specimens import specimen

pytest.importorskip("launch_ros")
RIGS = sorted(shipped_names("rig"))


@pytest.mark.parametrize("rig", RIGS)
def test_a_launch_file_has_the_common_arguments(rig):
    script = runpy.run_path(str(ROOT / "launch" / f"{rig}.launch.py"))
    names = {entry.name for entry in script["generate_launch_description"]().get_launch_arguments()}
    assert {"namespace", "use_sim_time", "rviz", "record", "only", "compressed"} <= names


@pytest.fixture
def dead_url():
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{ours.getsockname()[1]}/"


@pytest.mark.parametrize("rig", RIGS)
def test_every_node_of_a_launch_file_comes_up_and_ends_cleanly(ros, tmp_path, dead_url, rig):
    given = {"namespace": "arm"}
    for node in load_rig(rig).nodes:
        needed = specimen(node.kind, tmp_path).plain_parameters
        if node.kind != "workcell":
            given |= {
                f"{node.path}.{n}": v for n, v in needed.items() if not node.parameters.get(n)
            }
    if rig == "replay":
        given["path"] = write_folder(tmp_path / "frames", [toured()[0][0]] * 200)
    if rig == "gelsight_r15":
        given["url"] = dead_url
    nodes = {f"/arm/{node.path}" for node in load_rig(rig, given).nodes}
    command = ["ros2", "launch", ROOT / "launch" / f"{rig}.launch.py"]
    with subprocess.Popen(
        command + [f"{name}:={value}" for name, value in given.items()],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        stdin=subprocess.DEVNULL,
        preexec_fn=lambda: signal.signal(
            signal.SIGINT, signal.SIG_DFL
        ),  # background jobs ignore it
    ) as child:
        try:
            ros.wait(lambda: nodes <= {status.name for status in ros.statuses()})
        finally:
            output = interrupt(child)
    assert output.count("process has finished cleanly") == len(nodes), output
