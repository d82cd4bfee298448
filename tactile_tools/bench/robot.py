"""The speed of clouds, of force/torque and of the workcell."""

import time
from contextlib import ExitStack
from importlib.util import find_spec
from typing import Any

import numpy as np
from geometry_msgs.msg import WrenchStamped
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import Image, PointCloud2

from tactile_core.arrays import Array
from tactile_core.depth import Intrinsics
from tactile_core.messages import cloud_message, header
from tactile_core.node import TactileNode
from tactile_core.parameters import Parameters
from tactile_core.runtime import Graph
from tactile_core.stamps import seconds
from tactile_drivers.rgbd import RgbdPublishers
from tactile_perception.cloud.builder import CloudBuilder
from tactile_sim.netft import NetFtEmulator
from tactile_sim.workcell.node import WorkcellNode
from tactile_sim.workcell.world import Workcell
from tactile_tools.bench.timing import child, cpu_s, mean_ms, one_core, private_namespace

_BEST_EFFORT = QoSProfile(depth=5, reliability=ReliabilityPolicy.BEST_EFFORT)


def _scene(size_px: tuple[int, int]) -> tuple[Array, Array, Intrinsics]:
    world = Workcell(camera_px=size_px)
    return *world.camera.capture(world.data), world.camera.intrinsics


def _ours_ms(depth_m: Array, camera: Intrinsics, **settings: Any) -> float:
    builder = CloudBuilder(**settings)

    def convert(depth_m: Array, stamp_s: float) -> object:
        built = builder.build(depth_m, camera)
        return cloud_message(built.packed, built.fields, header(stamp_s, "camera"))

    return mean_ms(convert, [depth_m] * 30)


def _open3d_ms(depth_m: Array, camera: Intrinsics, voxel_m: float) -> float:
    import open3d

    lens = open3d.camera.PinholeCameraIntrinsic(
        *depth_m.shape[::-1], camera.fx, camera.fy, camera.cx, camera.cy
    )

    def convert(depth_m: Array, stamp_s: float) -> object:
        built = open3d.geometry.PointCloud.create_from_depth_image(
            open3d.geometry.Image(depth_m), lens
        )
        built = built.voxel_down_sample(voxel_m) if voxel_m else built
        return cloud_message(np.asarray(built.points), "xyz", header(stamp_s, "camera"))

    return mean_ms(convert, [depth_m] * 30)


def cloud() -> dict[str, Any]:
    """Depth to a PointCloud2 with its data filled in, on one core, beside Open3D."""
    _, depth_m, camera = _scene((640, 480))
    figures: dict[str, Any] = {}
    with one_core():
        for name, voxel_m in (("vga", 0.0), ("vga_5_mm_voxels", 0.005)):
            figures[name] = {"ms": (ours_ms := _ours_ms(depth_m, camera, voxel_m=voxel_m))}
            if find_spec("open3d"):
                theirs_ms = _open3d_ms(depth_m, camera, voxel_m)
                figures[name] |= {
                    "open3d_ms": theirs_ms,
                    "times_faster": round(theirs_ms / ours_ms, 1),
                }
        figures["vga_with_holes_filled_ms"] = _ours_ms(depth_m, camera, fill_holes_px=5)
        figures["2048x1536_ms"] = _ours_ms(*_scene((2048, 1536))[1:])
    return figures | ({} if find_spec("open3d") else {"baseline": "needs the `bench` extra"})


class _Bare(TactileNode[Parameters]):
    parameters_type = Parameters


def cloud_node() -> dict[str, Any]:
    """VGA colour and depth into the node at 30 Hz, and its clouds out, for 40 s."""
    scene, namespace, sent, heard = _scene((640, 480)), private_namespace(), [0], [0]
    with (
        Graph() as graph,
        child("tactile_tools", "node", "cloud", "--ros-args", "-r", f"__ns:={namespace}"),
    ):
        node = graph.add(_Bare, "camera", namespace=namespace)
        topics = RgbdPublishers(node)

        def send() -> None:
            topics.publish(*scene, header(time.monotonic(), "camera" if heard[0] else "early"))
            sent[0] += bool(heard[0])

        def hear(message: PointCloud2) -> None:
            heard[0] += message.header.frame_id == "camera" or not heard[0]

        node.create_subscription(PointCloud2, "points", hear, _BEST_EFFORT)
        timer, began_s = node.create_timer(1 / 30, send), time.monotonic()
        graph.spin(lambda: sent[0] >= 1200 or time.monotonic() - began_s > 60)
        timer.cancel()
        graph.spin_for(0.5)
    return {"sent": sent[0], "delivered": max(heard[0] - 1, 0)}


def _streamed_wrench(rate_hz: int, duration_s: float) -> dict[str, Any]:
    namespace, values, delays_s = private_namespace(), list[float](), list[float]()
    with NetFtEmulator(rate_hz) as box, Graph() as graph, ExitStack() as stack:

        def hear(message: WrenchStamped) -> None:
            values.append(message.wrench.force.x)
            delays_s.append(time.time() - seconds(message.header.stamp))

        listener = graph.add(Node, "listener", namespace=namespace)
        listener.create_subscription(WrenchStamped, "wrench_raw", hear, 1000)
        place = ("--ros-args", "-r", f"__ns:={namespace}")
        address = [
            word for pair in box.parameters().items() for word in ("-p", "{}:={}".format(*pair))
        ]
        commands = {
            "driver": ("force_torque", *place, *address),
            "conditioning": ("wrench", *place),
        }
        pids = {
            name: stack.enter_context(child("tactile_tools", "node", *words)).pid
            for name, words in commands.items()
        }
        graph.spin_for(4)
        values.clear()
        used_s = {name: cpu_s(pid) for name, pid in pids.items()}
        graph.spin_for(duration_s)
        shares = {
            f"{name}_core_percent": round(100 * (cpu_s(pid) - used_s[name]) / duration_s, 1)
            for name, pid in pids.items()
        }
    # The emulator's force in x counts its records in millinewtons.
    expected = round((values[-1] - values[0]) * 1e6 / rate_hz) + 1 if values else 0
    latest_ms = round(1e3 * float(np.median(delays_s[-1000:])), 2)
    return {
        "seconds": duration_s,
        "received": len(values),
        "lost": expected - len(values),
        "final_delay_ms": latest_ms,
    } | shares


def force_torque() -> dict[str, Any]:
    """An emulated Net F/T through the driver, at 1 kHz and at 7 kHz."""
    return {"1_khz": _streamed_wrench(1000, 20), "7_khz": _streamed_wrench(7000, 20)}


def force_torque_soak() -> dict[str, Any]:
    """The same at 1 kHz for ten minutes."""
    return _streamed_wrench(1000, 600)


def workcell() -> dict[str, Any]:
    """Simulated seconds per second of one core: the node, with its camera and both gels in use."""
    namespace, depths = private_namespace(), list[Image]()
    remaps = [
        word for name in ("tf", "tf_static") for word in ("-r", f"/{name}:={namespace}/{name}")
    ]
    with Graph() as graph, one_core():
        node = graph.add(WorkcellNode, namespace=namespace, cli_args=["--ros-args", *remaps])
        node.create_subscription(Image, "camera/depth/image_raw", depths.append, _BEST_EFFORT)
        graph.spin(lambda: bool(depths))
        began_s = time.perf_counter()
        for _ in range(1000):
            node.tick()
        return {"times_real_time": round(10 / (time.perf_counter() - began_s), 2)}
