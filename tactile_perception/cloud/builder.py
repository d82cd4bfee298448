"""From a depth image to a filtered, coloured point cloud."""

from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from tactile_core.arrays import Array
from tactile_core.depth import Intrinsics, checked_depth
from tactile_core.errors import TactileError
from tactile_core.geometry import Pose
from tactile_core.parameters import Parameters, check_box, parameter

_KEY_BITS = 21  # per axis of a voxel's index


@dataclass(frozen=True)
class CloudSettings(Parameters):
    min_range_m: float = parameter(0.0, "Nearer depth is dropped.", unit="m", limits=(0, 100))
    max_range_m: float = parameter(3.0, "Further depth is dropped.", unit="m", limits=(0.01, 100))
    workspace_m: tuple[float, ...] = parameter(
        (),
        "Box to keep, in the cloud's frame: least x, y, z, then greatest. Empty keeps all.",
        unit="m",
    )
    fill_holes_px: int = parameter(
        0,
        "Holes up to this wide take the furthest depth around them: a guess.",
        unit="px",
        limits=(0, 50),
    )
    voxel_m: float = parameter(
        0.0, "Keep one mean point per cube of this size; 0 keeps all.", unit="m", limits=(0, 1)
    )
    organised: bool = parameter(
        True, "Keep the image's rows, with NaN for gaps. `voxel_m` overrides it."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        check_box("workspace_m", self.workspace_m)
        if self.min_range_m >= self.max_range_m or 0 < self.voxel_m < 2e-4:
            raise TactileError(
                "'min_range_m' must be under 'max_range_m', and 'voxel_m' 0 or from 0.0002."
            )


@dataclass(frozen=True)
class Cloud:
    """float32 HxWxF or NxF in PointCloud2's layout: x, y, z, and packed colour if there is any."""

    packed: Array

    @property
    def fields(self) -> tuple[str, ...]:
        """The names of the last axis."""
        return ("x", "y", "z", "rgb")[: self.packed.shape[-1]]

    @property
    def points_m(self) -> Array:
        """x, y and z; NaN for a gap in an organised cloud."""
        return self.packed[..., :3]

    @property
    def rgb(self) -> Array | None:
        """uint8 colours."""
        return self.packed.view(np.uint8)[..., 14:11:-1] if "rgb" in self.fields else None


@lru_cache(maxsize=4)
def _rays(camera: Intrinsics, shape: tuple[int, ...]) -> tuple[Array, Array]:
    y, x = np.indices(shape, np.float32)
    return (x - np.float32(camera.cx)) / np.float32(camera.fx), (
        y - np.float32(camera.cy)
    ) / np.float32(camera.fy)


class CloudBuilder:
    """`settings` are the fields of `CloudSettings`."""

    def __init__(self, **settings: object) -> None:
        self.settings = CloudSettings.from_mapping(settings)

    def build(
        self,
        depth_m: Array,
        camera: Intrinsics,
        rgb: Array | None = None,
        frame_from_camera: Pose | None = None,
    ) -> Cloud:
        """The cloud in the camera's frame, or in another. `rgb` must be aligned with the depth."""
        settings, depth_m = self.settings, checked_depth(depth_m, camera)
        if settings.fill_holes_px:
            depth_m = _filled(depth_m, settings.fill_holes_px)
        np.copyto(
            depth_m,
            np.nan,
            where=(depth_m < settings.min_range_m) | (depth_m > settings.max_range_m),
        )
        axes = [*(ray * depth_m for ray in _rays(camera, depth_m.shape)), depth_m]
        if frame_from_camera is not None:
            move = np.c_[frame_from_camera.rotation, frame_from_camera.position_m]
            axes = list(cv2.split(cv2.transform(cv2.merge(axes), move)))
        if box := settings.workspace_m:
            outside = np.logical_or.reduce(
                [(a < box[i]) | (a > box[i + 3]) for i, a in enumerate(axes)]
            )
            for axis in axes:
                np.copyto(axis, np.nan, where=outside)
        if rgb is not None and (rgb.shape != (*depth_m.shape, 3) or rgb.dtype != np.uint8):
            raise TactileError(
                f"The colour is {rgb.shape[1]}x{rgb.shape[0]} {rgb.dtype} and the depth "
                f"{depth_m.shape[1]}x{len(depth_m)}. Use uint8 RGB, and depth aligned to it."
            )
        if settings.voxel_m:
            return Cloud(_voxel_means(axes, rgb, settings.voxel_m))
        packed = cv2.merge(axes if rgb is None else [*axes, _packed_colour(rgb)])
        if settings.organised:
            return Cloud(packed)
        return Cloud(packed.reshape(-1, packed.shape[2]).compress(~np.isnan(axes[2]).ravel(), 0))


def _packed_colour(rgb: Array) -> Array:
    return np.asarray(cv2.cvtColor(rgb, cv2.COLOR_RGB2BGRA).view(np.float32)[..., 0])


def _filled(depth_m: Array, width_px: int) -> Array:
    """Holes lie in the shadow of an edge, so they belong to the surface behind it."""
    kernel = np.ones((width_px + 1 | 1,) * 2, np.uint8)
    missing = np.isnan(depth_m).view(np.uint8)
    small = missing - cv2.morphologyEx(missing, cv2.MORPH_OPEN, kernel)
    furthest_m = cv2.dilate(np.nan_to_num(depth_m), kernel)
    return np.where((small > 0) & (furthest_m > 0), furthest_m, depth_m)


def _voxel_means(axes: list[Array], rgb: Array | None, voxel_m: float) -> Array:
    cells = [np.floor(axis.ravel() * np.float32(1 / voxel_m)) for axis in axes]
    # Neighbours in a row mostly share a voxel, so merging those first leaves little to sort.
    begins = np.ones(len(cells[0]), bool)
    begins[1:] = np.logical_or.reduce([cell[1:] != cell[:-1] for cell in cells])
    starts = np.flatnonzero(begins)
    seen = np.flatnonzero(~np.isnan(cells[2].take(starts)))
    first, last = starts.take(seen), np.append(starts, len(begins)).take(seen + 1)
    x, y, z = (cell.take(first).astype(np.int64) & ((1 << _KEY_BITS) - 1) for cell in cells)
    voxel = np.unique(x << 2 * _KEY_BITS | y << _KEY_BITS | z, return_inverse=True)[1]
    if not len(voxel):
        return np.empty((0, 3 if rgb is None else 4), np.float32)
    counts = np.bincount(voxel, last - first)

    def mean(plane: Array) -> Array:
        running = cv2.integral(plane.reshape(1, -1), sdepth=cv2.CV_64F)[1]
        return np.asarray(np.bincount(voxel, running.take(last) - running.take(first)) / counts)

    means = [mean(cv2.patchNaNs(axis, 0)).astype(np.float32) for axis in axes]
    if rgb is not None:
        colours = np.stack([mean(plane) + 0.5 for plane in cv2.split(rgb)], 1).astype(np.uint8)
        means.append(_packed_colour(colours[None])[0])
    return np.stack(means, 1)
