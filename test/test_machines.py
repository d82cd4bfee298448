"""Work spread over processes and hosts."""

import json
import os
import secrets
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pytest
import torch
from namespaces import ADDRESSES, two_hosts
from support import ROOT, refusal, tactile, toured, write_bag

PYTHON = (sys.executable, "-m")
QUIET = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_DISABLE_IMPORT_WARNING": "1", "OMP_NUM_THREADS": "1"}


def test_many_bags_give_what_each_gives_alone_and_a_bad_one_stops_no_other(tmp_path):
    frames = [rgb for rgb, _ in toured()[:40]]
    bags = [
        write_bag(tmp_path / name, frames[:count]) for name, count in (("long", 40), ("short", 20))
    ]
    (broken := tmp_path / "broken").mkdir()
    assert "1 of 3 failed" in refusal("eval", *bags, broken, "--out", tmp_path / "all")
    tactile("eval", bags[0], "--out", tmp_path / "alone")
    tables = [
        np.genfromtxt(folder / "results.csv", delimiter=",", names=True)
        for folder in (tmp_path / "all" / "long", tmp_path / "alone")
    ]
    assert np.array_equal(tables[0]["touch_probability"], tables[1]["touch_probability"])
    assert "already exists" in refusal("eval", *bags, "--out", tmp_path / "all")


def test_a_ray_cluster_that_loses_a_node_gives_the_local_result():
    words = ["score", "peg", "--episodes", "40", "--seed", "700"]
    token = {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(32)}
    environment, head = os.environ | QUIET | token, f"{ADDRESSES[0]}:6379"
    with two_hosts() as hosts, tempfile.TemporaryDirectory(prefix="ray") as scratch:
        roles = (
            [
                "--head",
                "--include-dashboard=false",
                "--disable-usage-stats",
                f"--temp-dir={scratch}",
            ],
            [f"--address={head}"],
        )
        for host, role in enumerate(roles):
            sizes = [
                "--num-cpus=1",
                "--object-store-memory=100000000",
                f"--node-ip-address={ADDRESSES[host]}",
            ]
            subprocess.run(
                hosts.command(host, *PYTHON, "ray.scripts.scripts", "start", *role, *sizes),
                env=environment,
                check=True,
                capture_output=True,
            )
        command = hosts.command(0, *PYTHON, "tactile_tools", *words, "--ray", head, "--json")
        with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE) as run:
            while not any(b"ray::_call" in _title(pid) for pid in hosts.pids(1)):
                assert run.poll() is None
                time.sleep(0.05)
            hosts.kill(1)
            printed = run.communicate(timeout=150)[0]
    assert json.loads(printed) == tactile(*words)


def _title(pid):
    try:
        return Path(f"/proc/{pid}/cmdline").read_bytes()
    except OSError:
        return b""


@pytest.mark.timeout(300)
def test_a_cut_link_stops_the_arm_and_the_rig_grasps_again_once_it_is_back(tmp_path):
    with two_hosts() as hosts:

        def on(host, *words):
            peer = f"ROS_STATIC_PEERS={ADDRESSES[1 - host]}"
            (memory := tmp_path / f"shm{host}").mkdir(exist_ok=True)  # hosts share none
            apart = ("sh", "-c", 'mount --bind "$0" /dev/shm && exec "$@"', memory)
            return hosts.command(host, *apart, "env", peer, sys.executable, *words)

        rig = ("-m", "tactile_tools", "run", "pick", "use_sim_time:=false", "speed_m_s:=0.1")
        parts = (
            ("gel_fps:=15", "only:=workcell,wrench,command_gate"),
            ("only:=touch,pick", "compressed:=true"),
        )
        rigs = [subprocess.Popen(on(host, *rig, *part)) for host, part in enumerate(parts)]
        printed = subprocess.check_output(on(0, ROOT / "test" / "cut_link.py", *hosts.names))
        for running in rigs:
            running.send_signal(signal.SIGINT)
            assert running.wait(30) == 0
    print(seen := json.loads(printed))
    assert seen["stopped_after_s"] < 0.3
    assert seen["wrenches_per_s_while_cut"] > 50  # the robot's host does not wait on the dead link


def test_two_ranks_train_one_model(tmp_path):
    words = ["train", "tool-flow", "task:=scoop-4d", "--simulated", "1", "--steps", "20"]
    with two_hosts() as hosts:
        launcher = (
            "torch.distributed.run",
            "--nproc-per-node=2",
            "--master-addr=127.0.0.1",
            "-m",
            "tactile_tools",
        )
        command = hosts.command(0, *PYTHON, *launcher, *words, "--out", tmp_path / "two", "--json")
        printed = subprocess.run(
            command,
            env=os.environ | QUIET | {"GLOO_SOCKET_IFNAME": "lo"},
            check=True,
            stdout=subprocess.PIPE,
        ).stdout
    assert json.loads(printed[printed.index(b"{") :])["files"] == [
        str(tmp_path / "two" / "tool-flow.onnx")
    ]
    tactile(*words, "--out", tmp_path / "one")
    two, one = (
        torch.load(tmp_path / name / "checkpoint.pt")["network"]["flow.weight"]
        for name in ("two", "one")
    )
    assert 1e-5 < (two - one).abs().max() < 0.05  # the second rank's batches count too
