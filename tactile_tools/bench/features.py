"""What `tactile bench interfaces` feeds each feature: arrays for Python, messages for the rest."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, ClassVar

import cv2
import numpy as np
import trimesh
from geometry_msgs.msg import WrenchStamped
from sensor_msgs.msg import PointCloud2
from tactile_manipulation import msg
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import MarkerArray

import tactile_perception as perception
from manipulation_policies.insertion.policy import InsertionPolicy
from manipulation_policies.tool_flow.policy import ToolFlowPolicy
from tactile_core.arrays import Array
from tactile_core.depth import Intrinsics
from tactile_core.geometry import Pose
from tactile_core.insertion import square_view
from tactile_core.messages import (
    camera_info_message,
    header,
    image_message,
    labelled_cloud_message,
    transform_message,
    wrench_message,
)
from tactile_core.pads import PadProfile
from tactile_drivers.pads.node import FEET, reading_messages
from tactile_drivers.pads.serial_link import PadReading
from tactile_perception.pads.contact import PadAnalyser
from tactile_perception.tool_cloud.labeller import ToolCloudLabeller
from tactile_sim.cloth.cell import BedCell
from tactile_sim.feet import SwayingBiped
from tactile_sim.peg.env import PegEnv
from tactile_sim.tool_use.env import ToolUseEnv, make_world
from tactile_sim.tool_use.world import LENS
from tactile_tools.bench.inputs import SEED, clip, heaps
from tactile_tools.scoring.tool_use import tool_of

Messages = Iterator[tuple[str, Any]]


class Feature:
    """`zoom` enlarges each side of its images, or its number of points by the square."""

    node: ClassVar[str]
    answer: ClassVar[tuple[str, type]]
    rate_hz: ClassVar[float] = 20.0
    recorded: ClassVar[int] = 10  # inputs in the short bag; 0 if `eval` does not run it
    zooms: ClassVar[bool] = True
    values: dict[str, Any]  # parameters of the node and of `eval`
    offline: ClassVar[tuple[str, ...]] = ()  # further arguments of `eval`

    def __init__(self, zoom: float, scratch: Path) -> None:
        self.values = {}
        self.prepare(zoom, scratch)

    def prepare(self, zoom: float, scratch: Path) -> None:
        """Simulate the inputs, and make the object that Python users call."""
        raise NotImplementedError

    def call(self, index: int) -> object:
        """One input through Python."""
        raise NotImplementedError

    def messages(self, index: int) -> Messages:
        """The same input by topic, stamped by `stamp_s`."""
        raise NotImplementedError

    @property
    def eval_arguments(self) -> list[str]:
        """Each `name:=value` that `tactile eval` needs."""
        return [*(f"{name}:={value}" for name, value in self.values.items()), *self.offline]

    def stamp_s(self, index: int) -> float:
        """When that input was taken."""
        return 100 + index / self.rate_hz


def _zoomed(image: Array, zoom: float) -> Array:
    return cv2.resize(image, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_NEAREST)


def _frames(stamp_s: float, **poses: Pose) -> tuple[str, Any]:
    base = header(stamp_s, "base_link")
    frames = [transform_message(base, n, p.position_m, p.quaternion) for n, p in poses.items()]
    return "tf", TFMessage(transforms=frames)


class Touch(Feature):
    node, answer, rate_hz, recorded = "touch", ("contacts", msg.Contacts), 60.0, 600

    def prepare(self, zoom: float, scratch: Path) -> None:
        reference, frames = clip(True, (round(320 * zoom), round(240 * zoom)))
        self._frames = [reference] * 10 + frames
        self._processor = perception.TactileProcessor("generic", reference)

    def call(self, index: int) -> object:
        return self._processor.process(self._frames[index % len(self._frames)], self.stamp_s(index))

    def messages(self, index: int) -> Messages:
        rgb = self._frames[index % len(self._frames)]
        yield "image_raw", image_message(rgb, header(self.stamp_s(index), "gel"))


class Wrench(Feature):
    node, answer, rate_hz, recorded = "wrench", ("wrench", WrenchStamped), 1000.0, 10_000
    zooms = False

    def prepare(self, zoom: float, scratch: Path) -> None:
        self._wrenches = np.random.default_rng(SEED).normal(0, 0.1, (1000, 6))
        self._conditioner = perception.WrenchConditioner()

    def call(self, index: int) -> object:
        return self._conditioner.process(self._wrenches[index % 1000], self.stamp_s(index))

    def messages(self, index: int) -> Messages:
        stamp = header(self.stamp_s(index), "ft_sensor")
        yield "wrench_raw", wrench_message(self._wrenches[index % 1000], stamp)


class Feet(Feature):
    node, answer, recorded = "pads", ("feet", msg.FootState), 1000

    def prepare(self, zoom: float, scratch: Path) -> None:
        self._profile = PadProfile.load("presstip")
        self._pads = SwayingBiped(self._profile, SEED).recording(500)[0].reshape(500, 2, -1)
        self._tilt = None
        if zoom == 1:
            self.values = {"tilt_model": "simulated"}
            self._tilt = perception.FootTiltEstimator.load("simulated")
        else:  # the same loads on finer arrays, which have no tilt model
            cells = _zoomed(self._profile.grid, zoom)
            rows = np.arange(cells.size).reshape(cells.shape)
            self._profile = PadProfile(1, cells.size, tuple(" ".join(map(str, r)) for r in rows))
            self._pads = self._pads[..., cells.ravel()]
        self._feet = [PadAnalyser(self._profile) for _ in FEET]

    def call(self, index: int) -> object:
        pads = self._pads[index % 500]
        tilt = self._tilt.step(pads.ravel()) if self._tilt else None
        return *map(PadAnalyser.process, self._feet, pads), tilt

    def messages(self, index: int) -> Messages:
        reading, stamp = PadReading(0, self._pads[index % 500]), header(self.stamp_s(index), "")
        yield from reading_messages(self._profile, FEET, reading, stamp).items()


class _OnDepth(Feature):
    def show(
        self, method: Callable[..., object], views: Any, zoom: float, rgb: Array | None = None
    ) -> None:
        """Take the method to time, and the depth images and lenses to cycle through."""
        self._method, self._views = method, list[tuple[Any, ...]]()
        for depth_m, lens in views:
            large_m = _zoomed(depth_m, zoom)
            lens = lens.resized(depth_m.shape[::-1], large_m.shape[::-1])
            self._views.append((large_m, lens, *(() if rgb is None else [_zoomed(rgb, zoom)])))

    def call(self, index: int) -> object:
        return self._method(*self._views[index % len(self._views)])

    def messages(self, index: int) -> Messages:
        depth_m, lens, *colour = self._views[index % len(self._views)]
        stamp = header(self.stamp_s(index), "camera")
        yield "camera/depth/camera_info", camera_info_message(lens, depth_m.shape, stamp)
        for rgb in colour:
            yield "camera/color/image_raw", image_message(rgb, stamp)
        yield "camera/depth/image_raw", image_message(depth_m, stamp, "32FC1")


class Cloud(_OnDepth):
    node, answer, offline = "cloud", ("points", PointCloud2), ("tasks:=cloud",)

    def prepare(self, zoom: float, scratch: Path) -> None:
        rgb = np.full((480, 640, 3), 128, np.uint8)
        self.show(perception.CloudBuilder().build, heaps()[:4], zoom, rgb)


class Objects(_OnDepth):
    node, answer, offline = "objects", ("objects", msg.SeenObjects), ("tasks:=objects",)

    def prepare(self, zoom: float, scratch: Path) -> None:
        self.show(perception.ObjectSegmenter().segment, heaps(), zoom)


class Grasps(_OnDepth):
    node, answer, offline = "grasp_planner", ("grasps", msg.Grasps), ("tasks:=grasps",)

    def prepare(self, zoom: float, scratch: Path) -> None:
        self.show(perception.GraspPlanner().plan, heaps(), zoom)


class Cloth(_OnDepth):
    node, answer, offline = "cloth", ("cloth", msg.ClothCorners), ("tasks:=cloth",)

    def prepare(self, zoom: float, scratch: Path) -> None:
        cell = BedCell(SEED)
        self.show(perception.ClothCornerFinder().find, [(cell.depth_m(), cell.view.lens)], zoom)


class ToolCloud(_OnDepth):
    node, answer, recorded = "tool_cloud", ("labelled_points", PointCloud2), 0

    def prepare(self, zoom: float, scratch: Path) -> None:
        self._world = world = make_world("pour-6d", SEED)
        self.values = {"tool_mesh": str(scratch / "tool.stl")}
        mesh = trimesh.Trimesh(**trimesh.triangles.to_kwargs(world.tool_m))
        mesh.export(self.values["tool_mesh"])
        labeller, (rgb, depth_m) = ToolCloudLabeller(**self.values), world.photograph()

        def label(depth_m: Array, lens: Intrinsics, rgb: Array) -> object:
            return labeller.label(depth_m, lens, rgb, world.camera, world.tool)

        self.show(label, [(depth_m, LENS)], zoom * 640 / depth_m.shape[1], rgb)

    def messages(self, index: int) -> Messages:
        yield _frames(self.stamp_s(index), tool0=self._world.tool, camera=self._world.camera)
        yield from super().messages(index)


class ToolFlow(Feature):
    node, answer, recorded = "tool_flow", ("tool_flow", MarkerArray), 100

    def prepare(self, zoom: float, scratch: Path) -> None:
        self.values, self._policy = {"tool_flow_model": "pour-6d"}, ToolFlowPolicy("pour-6d")
        seen = ToolUseEnv("pour-6d").reset(seed=SEED)[0]
        rows = np.resize(np.flatnonzero(seen["labels"]), round(2000 * zoom**2))
        self.seen = (seen["points_m"][rows], seen["labels"][rows], tool_of(seen))

    def call(self, index: int) -> object:
        return self._policy.act(*self.seen)

    def messages(self, index: int) -> Messages:
        points_m, labels, tool = self.seen
        shaken = tool.moved(np.array([0, 0, 0.002 * (index % 2)]), np.zeros(3))
        yield _frames(stamp_s := self.stamp_s(index), tool0=shaken)
        stamp = header(stamp_s, "base_link")
        yield "labelled_points", labelled_cloud_message(points_m, labels, stamp)


class Insertion(Feature):
    node, answer, recorded = "insertion", ("multimodal_code", msg.MultimodalCode), 100

    def prepare(self, zoom: float, scratch: Path) -> None:
        env, self._policy, self.values = PegEnv(), InsertionPolicy(), {"peg_model": "simulated"}
        self._seen, rgb = env.reset(seed=SEED)[0], env.world.capture()[0]
        self._rgb = _zoomed(rgb, zoom * 640 / rgb.shape[1])

    def call(self, index: int) -> object:
        return self._policy.act(self._seen | {"rgb": square_view(self._rgb)})

    def messages(self, index: int) -> Messages:
        stamp_s = self.stamp_s(index)
        yield _frames(stamp_s, tool0=Pose(self._seen["motion"][:3].astype(float)))
        for back in reversed(range(5)):
            stamp = header(stamp_s - back / 100, "tool0")
            yield "wrench", wrench_message(self._seen["wrenches"][-1], stamp)
        yield "camera/color/image_raw", image_message(self._rgb, header(stamp_s, "camera"))


FEATURES: dict[str, type[Feature]] = {
    kind.node: kind
    for kind in (Touch, Wrench, Feet, Cloud, Objects, Grasps, Cloth, ToolCloud, ToolFlow, Insertion)
}
