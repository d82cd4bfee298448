"""What the tests share: real data, a ROS probe, the command line, and simulated frames."""

import io
import json
import signal
import subprocess
import sys
import tempfile
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.node import Node
from std_srvs.srv import Trigger

from tactile_core.images import write_png
from tactile_core.messages import header, image_message, xyz
from tactile_core.node import TactileNode
from tactile_core.parameters import Parameters
from tactile_core.profiles import SensorProfile
from tactile_drivers.recordings.writer import BagWriter
from tactile_drivers.rgbd import RgbdPublishers
from tactile_sim.gel.scripts import tour
from tactile_sim.gel.sensor import SimulatedGel
from tactile_sim.objects.staging import Staging
from tactile_tools.cli import main
from tactile_tools.rig import load_rig
from tactile_tools.running import start_rig

ROOT = Path(__file__).resolve().parents[1]
DATA = ROOT.parent / "shared" / "data"
needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="../shared/data is absent")


class Probe:
    """A real node that listens to, and calls, the nodes under test."""

    def __init__(self, graph):
        self.graph = graph
        self.node = graph.add(Node, "probe")
        self._diagnostics = self.listen(DiagnosticArray, "/diagnostics")

    def start(self, rig, **overrides):
        return start_rig(self.graph, load_rig(rig, overrides))

    def listen(self, kind, topic, qos=1000):
        heard = []
        self.node.create_subscription(kind, topic, heard.append, qos)
        return heard

    def publisher(self, kind, topic):
        publisher = self.node.create_publisher(kind, topic, 100)
        self.wait(publisher.get_subscription_count)
        self.graph.spin_for(0.1)
        return publisher

    def wait(self, condition, timeout_s=30):
        came = self.graph.spin(condition, timeout_s=timeout_s)
        assert came, [status.message for status in self.statuses()[-8:]]

    def call(self, service, kind=Trigger, **request):
        client = self.node.create_client(kind, service)
        self.wait(client.service_is_ready)
        reply = client.call_async(kind.Request(**request))
        self.wait(reply.done)
        self.node.destroy_client(client)
        return reply.result()

    def insist(self, service, kind=Trigger, **request):
        """Call until it accepts."""
        self.wait(lambda: self.call(service, kind, **request).success)

    def statuses(self):
        return [status for array in self._diagnostics for status in array.status]

    def wait_for_status(self, node, text):
        """The values of the node's next diagnostic that has this text."""
        self._diagnostics.clear()

        def found():
            return [s for s in self.statuses() if s.name.endswith(node) and text in s.message]

        self.wait(found)
        return {pair.key: pair.value for pair in found()[0].values}


def tactile(*words):
    """A command's JSON result."""
    with redirect_stdout(io.StringIO()) as out:
        assert main([*map(str, words), "--json"]) == 0
    return json.loads(out.getvalue() or "null")


def refusal(*words):
    """The one line with which a command refuses."""
    with tempfile.TemporaryFile("w+") as err, redirect_stderr(err):
        assert main(list(map(str, words))) == 2
        err.seek(0)
        return err.read()


@contextmanager
def process(*words):
    """`tactile` in a process of its own."""
    command = [sys.executable, "-m", "tactile_tools", *map(str, words)]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as child:
        try:
            yield child
        finally:
            child.kill()


def interrupt(child):
    """Press Ctrl-C, and return what was printed."""
    child.send_signal(signal.SIGINT)
    output = child.communicate(timeout=30)[0]
    assert "Traceback" not in output, output
    return output


def speed(twist):
    return np.abs(xyz(twist.twist.linear, twist.twist.angular)).max()


def gel(markers=False, profile="generic", seed=3):
    return SimulatedGel(SensorProfile.load(profile), markers, seed)


@cache
def toured(markers=False, profile="generic", fps=30):
    """The scripted tour as (frame, moment) pairs."""
    sensor = gel(markers, profile)
    return [(sensor.frame(moment.load), moment) for moment in tour(fps, 3)]


def write_bag(path, frames, topics=("/gel/image_raw",), fps=30):
    with BagWriter(path) as bag:
        for index, rgb in enumerate(frames):
            stamp_s = 1.7e9 + index / fps
            for topic in topics:
                bag.write(topic, int(stamp_s * 1e9), image_message(rgb, header(stamp_s, "gel")))
    return path


def write_folder(path, frames):
    path.mkdir(parents=True)
    for index, rgb in enumerate(frames):
        write_png(path / f"frame_{index}.png", rgb)
    return path


@cache
def heap_view():
    """Depth, camera and true labels of ten unseen objects."""
    world, view, rng = Staging().heap(10, 702)
    depth_m, labels = view.capture(world, rng)
    return depth_m, view.lens, labels


class DepthCamera:
    """Publishes one still RGB-D frame five times a second."""

    def __init__(self, ros, depth_m, lens, rgb=None):
        node = ros.graph.add(_Camera, "camera")
        publishers = RgbdPublishers(node)
        rgb = np.zeros((*depth_m.shape, 3), np.uint8) if rgb is None else rgb
        timer = node.create_timer(
            0.2,
            lambda: publishers.publish(
                rgb, depth_m, lens, header(node.now_s(), "camera_optical_frame")
            ),
        )
        self.stop = timer.cancel


class _Camera(TactileNode):
    parameters_type = Parameters
