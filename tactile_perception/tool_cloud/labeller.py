"""The tool's points from its mesh and pose, and the target's from an RGB-D image."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from tactile_core.arrays import Array
from tactile_core.clouds import TARGET_LABEL, TOOL_LABEL, surface_samples
from tactile_core.depth import Intrinsics, checked_depth
from tactile_core.errors import TactileError
from tactile_core.geometry import Pose
from tactile_core.meshes import read_mesh
from tactile_core.parameters import check_box, parameter
from tactile_perception.segmentation.segmenter import ObjectSegmenter, SegmenterSettings

TOOL_POINTS, TARGET_POINTS = 500, 1500
_VOXEL_M = 0.004
_LONGEST_TOOL_M = 2.0


@dataclass(frozen=True)
class LabellerSettings(SegmenterSettings):
    """How the tool and the target are told from the rest."""

    tool_mesh: str = parameter(
        "",
        "A mesh file in the tool's frame. Without one, the node waits for the `tool_mesh` marker.",
    )
    mesh_scale: float = parameter(
        1.0, "Takes that file to metres: 0.001 for millimetres.", limits=(1e-6, 1e3)
    )
    target: str = parameter(
        "colour",
        "What the target is: all of that colour, all in the box, or the object nearest the "
        "box's middle.",
        choices=("colour", "box", "object"),
    )
    target_rgb: tuple[float, ...] = parameter(
        (225.0, 45.0, 40.0), "A saturated colour.", length=3, limits=(0, 255)
    )
    hue_tolerance_rad: float = parameter(
        0.3, "How far from its hue a pixel may be.", unit="rad", limits=(0.01, 3.2)
    )
    target_box_m: tuple[float, ...] = parameter(
        (),
        "Least x, y, z, then greatest, in the base frame. It limits the other ways too.",
        unit="m",
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        check_box("target_box_m", self.target_box_m)
        if self.target != "colour" and not self.target_box_m:
            raise TactileError(f"target:={self.target} needs `target_box_m`.")


class ToolCloudLabeller:
    """Takes `LabellerSettings`' fields as keywords."""

    def __init__(self, **settings: Any) -> None:
        self.settings = chosen = LabellerSettings.from_mapping(settings)
        self._segmenter = (
            ObjectSegmenter(**chosen.values_of(SegmenterSettings))
            if chosen.target == "object"
            else None
        )
        self._tool_m = np.zeros((0, 3))
        if chosen.tool_mesh:
            self.set_tool(
                read_mesh(Path(chosen.tool_mesh).expanduser()).triangles * chosen.mesh_scale
            )

    def set_tool(self, triangles_m: Array) -> None:
        """Nx3x3, in the tool's frame."""
        surface_m = surface_samples(triangles_m, 30_000)
        if np.ptp(surface_m, axis=0).max() > _LONGEST_TOOL_M:
            raise TactileError(
                "The tool's mesh is over 2 m long. For millimetres, set mesh_scale:=0.001."
            )
        self._tool_m, self._corner_m = surface_m[:TOOL_POINTS], surface_m.min(0) - 3 * _VOXEL_M
        voxels = ((surface_m - self._corner_m) / _VOXEL_M).astype(int)
        self._near_tool = np.zeros(voxels.max(0) + 4, bool)
        for shift in np.ndindex(3, 3, 3):
            self._near_tool[tuple((voxels + shift - 1).T)] = True

    def label(
        self, depth_m: Array, camera: Intrinsics, rgb: Array | None, seen_from: Pose, tool: Pose
    ) -> tuple[Array, Array]:
        """Points and labels in the frame of the two poses: the camera's, and the tool's."""
        if not len(self._tool_m):
            raise TactileError("The tool's shape is unknown. Set `tool_mesh`.")
        depth_m = checked_depth(depth_m, camera)
        owners = self._candidates(depth_m, camera, rgb)
        pixels = np.flatnonzero((owners > 0) & (depth_m > 0))
        y, x = np.divmod(pixels, depth_m.shape[1])
        points_m = seen_from.apply(camera.points_m(x, y, depth_m.take(pixels)))
        voxels = np.clip(
            (tool.inverse().apply(points_m) - self._corner_m) / _VOXEL_M,
            0,
            np.subtract(self._near_tool.shape, 1),
        )
        kept = ~self._near_tool[tuple(voxels.astype(int).T)]
        if self.settings.target_box_m:
            box_m = np.reshape(self.settings.target_box_m, (2, 3))
            kept &= ((points_m > box_m[0]) & (points_m < box_m[1])).all(1)
            if self._segmenter and kept.any():
                closest = np.linalg.norm(points_m[kept] - box_m.mean(0), axis=1).argmin()
                kept &= owners.take(pixels) == owners.take(pixels[kept][closest])
        target_m = points_m[kept][:: kept.sum() // TARGET_POINTS + 1]
        labels = np.repeat([TOOL_LABEL, TARGET_LABEL], [TOOL_POINTS, len(target_m)])
        return np.concatenate([tool.apply(self._tool_m), target_m]), labels

    def _candidates(self, depth_m: Array, camera: Intrinsics, rgb: Array | None) -> Array:
        if self._segmenter:
            return self._segmenter.segment(depth_m, camera).labels
        if self.settings.target == "box":
            return np.ones(depth_m.shape, np.uint8)
        if rgb is None or rgb.shape[:2] != depth_m.shape:
            raise TactileError(
                "A target by colour needs colour of the depth's size. Set `color_topic`."
            )
        wanted = cv2.cvtColor(
            np.array([[self.settings.target_rgb]], np.uint8), cv2.COLOR_RGB2HSV_FULL
        )[0, 0]
        hue, saturation, value = cv2.split(cv2.cvtColor(rgb, cv2.COLOR_RGB2HSV_FULL))
        apart = np.minimum(hue - wanted[0], wanted[0] - hue)  # bytes wrap around as hues do
        alike = apart < self.settings.hue_tolerance_rad * 128 / np.pi
        return np.asarray(alike & (saturation > wanted[1] // 2) & (value > 30))
