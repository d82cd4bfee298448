"""The speed of clouds, of force/torque and of the workcell."""

import time
from contextlib import ExitStack
from importlib.util import find_spec
from typing import Any

import numpy as np
from geometry_msgs.msg import WrenchStamped
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import Image, PointCloud2

from tactile_core.arrays import Array
from tactile_core.depth import Intrinsics
from tactile_core.messages import cloud_message, header
from tactile_core.runtime import Graph
from tactile_core.stamps import seconds
from tactile_drivers.rgbd import RgbdPublishers
from tactile_perception.cloud.builder import CloudBuilder
from tactile_sim.netft import NetFtEmulator
from tactile_sim.workcell.world import Workcell
from tactile_tools.bench.processes import add_probe, lone_rig, node_child
from tactile_tools.bench.timing import mean_ms, one_core
from tactile_tools.rig import NodeSpec
from tactile_tools.running import start_rig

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
    return figures | ({} if find_spec("open3d") else {"baseline": "needs the `bench` extra"})


def cloud_node() -> dict[str, Any]:
    """VGA colour and depth into the node at 30 Hz, and its clouds out, for 40 s."""
    scene, rig, sent, heard = _scene((640, 480)), lone_rig(NodeSpec("cloud", "cloud")), [0], [0]
    with Graph() as graph, node_child(rig, rig.nodes[0]):
        node = add_probe(graph, rig)
        topics = RgbdPublishers(node)

        def send() -> None:
            topics.publish(*scene, header(time.monotonic(), "camera" if heard[0] else "early"))
            sent[0] += bool(heard[0])

        def hear(message: PointCloud2) -> None:
            heard[0] += message.header.frame_id == "camera" or not heard[0]

        node.create_subscription(PointCloud2, "points", hear, _BEST_EFFORT)
        timer = node.create_timer(1 / 30, send)
        graph.spin(lambda: sent[0] >= 1200, timeout_s=60)
        timer.cancel()
        graph.spin_for(0.5)
    return {"sent": sent[0], "delivered": max(heard[0] - 1, 0)}


def _streamed_wrench(rate_hz: int, duration_s: float) -> dict[str, Any]:
    values, delays_s = list[float](), list[float]()
    with NetFtEmulator(rate_hz) as box, ExitStack() as stack:
        driver = NodeSpec("force_torque", "driver", box.parameters())
        rig = lone_rig(driver, NodeSpec("wrench", "conditioning"))
        graph = stack.enter_context(Graph())

        def hear(message: WrenchStamped) -> None:
            values.append(message.wrench.force.x)
            delays_s.append(time.time() - seconds(message.header.stamp))

        add_probe(graph, rig).create_subscription(WrenchStamped, "wrench_raw", hear, 1000)
        children = {node.path: stack.enter_context(node_child(rig, node)) for node in rig.nodes}
        graph.spin_for(4)
        values.clear()
        for process in children.values():
            process.core_percent()
        graph.spin_for(duration_s)
        shares = {f"{name}_core_percent": c.core_percent() for name, c in children.items()}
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
    rig, depths = lone_rig(NodeSpec("workcell", "workcell")), list[Image]()
    with Graph() as graph, one_core():
        node = start_rig(graph, rig)["workcell"]
        for topic in ("left/image_raw", "right/image_raw"):
            node.create_subscription(Image, topic, lambda _: None, _BEST_EFFORT)
        node.create_subscription(Image, "camera/depth/image_raw", depths.append, _BEST_EFFORT)
        graph.spin(lambda: bool(depths))
        began_s = time.perf_counter()
        for _ in range(1000):
            node.tick()
        return {"times_real_time": round(10 / (time.perf_counter() - began_s), 2)}
