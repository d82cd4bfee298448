"""Noisy depth images of cloth, with the truth that goes with them."""

import math
from dataclasses import replace

import numpy as np

from tactile_core.arrays import Array
from tactile_core.depth import Intrinsics
from tactile_sim.cloth.sheet import Sheet, folded_sheet
from tactile_sim.cloth.world import BED_HEIGHT_M, ClothWorld, bed_triangles_m
from tactile_sim.depth_sensor import DepthSensor
from tactile_sim.objects.shapes import block, hull
from tactile_sim.objects.views import Viewpoint
from tactile_sim.raster import looking_at, render

CLOTH, BED = 1, 2  # bits of a region image; the bed's top counts even where it is covered
STATES, VIEWS, TOWELS = 3, 4, 10
_FLOOR_M = hull(block((8, 8, 0.01), (0, 0, -BED_HEIGHT_M)))


def random_view(
    rng: np.random.Generator,
    bed_m: tuple[float, float],
    size_px: tuple[int, int],
    max_tilt_rad: float = math.radians(45),
) -> Viewpoint:
    """A camera about a metre from the bed, from overhead to oblique."""
    tilt_rad, heading_rad = max_tilt_rad * rng.random() ** 1.3, rng.uniform(0, math.tau)
    if min(bed_m) < 1:  # from a side, so that the bed's length lies along the image
        heading_rad = rng.choice((-1, 1)) * math.pi / 2 + rng.normal(0, 0.25)
    target_m = np.append(rng.normal(0, 0.04, 2), 0)
    pose = looking_at(
        target_m,
        rng.uniform(0.85, 1.2 - 0.15 * tilt_rad),
        tilt_rad,
        heading_rad,
        rng.normal(0, 0.05),
    )
    focal_px = rng.uniform(0.72, 0.98) * size_px[0]
    lens = Intrinsics.centred(focal_px, size_px)
    sensor = replace(DepthSensor.random(rng), fills_holes=False)
    if sensor.step_m > 0.0015:  # a Kinect's
        sensor = replace(sensor, bands_m=rng.uniform(0, 0.002), warp_m=rng.uniform(0, 0.007))
    room_m = np.concatenate([bed_triangles_m(bed_m), _FLOOR_M])
    return Viewpoint(pose, lens, size_px, sensor, room_m)


def capture(sheet: Sheet, view: Viewpoint, rng: np.random.Generator) -> tuple[Array, Array, Array]:
    """Noisy depth, the regions, and the pixels of up to four corners: NaN for any not in sight."""
    depth_m, seen = render([view.room_m, sheet.triangles_m()], view.pose, view.lens, view.size_px)
    top_m = view.room_m[:12][np.abs(view.room_m[:12, :, 2]).max(1) < 1e-6]
    regions = (seen == 1) * CLOTH + (
        render([top_m], view.pose, view.lens, view.size_px)[1] == 0
    ) * BED
    corners_px = np.full((4, 2), np.nan, np.float32)
    for n, corner_m in enumerate(view.pose.inverse().apply(sheet.corners_m)):
        x, y = (spot_px := view.lens.pixels(corner_m)).round().astype(int)
        if 2 <= x < view.size_px[0] - 2 and 2 <= y < view.size_px[1] - 2:
            # It is hidden if all around it lies a layer further forward.
            near_m = depth_m[y - 1 : y + 2, x - 1 : x + 2][seen[y - 1 : y + 2, x - 1 : x + 2] == 1]
            if (
                len(near_m)
                and np.abs(near_m - corner_m[2]).min() < 0.95 * sheet.thickness_m + 0.001
            ):
                corners_px[n] = spot_px
    return view.sensor.read(depth_m, view.lens.fx, rng), regions.astype(np.uint8), corners_px


def random_world(rng: np.random.Generator) -> ClothWorld:
    """Mostly a bed, and otherwise a loose cloth on a table."""
    tucked = rng.random() < 0.7
    length_m, width_m = rng.uniform((0.6, 0.42), (0.8, 0.58)) if tucked else rng.uniform(1, 2, 2)
    return ClothWorld(rng, (length_m, width_m), tucked)


def cloth_examples(seed: int) -> dict[str, Array]:
    """Views of one blanket in several states, of folded towels, and at times of no cloth."""
    rng, size_px = np.random.default_rng([0, seed]), (320, 240)
    world, shots = random_world(rng), []
    for state in range(STATES):
        if state == STATES - 1 and world.sheet.tucked:  # half made, as the policy will see it
            corner_m = world.sheet.corners_m[side := rng.integers(2)]
            world.pinch(corner_m)
            world.carry(corner_m * (1, 1, 0) + (0, 0, 0.1), 0.2)
            world.carry(
                np.append(
                    np.multiply(world.bed_m, (0.5, side - 0.5)) + rng.normal((0, 0), 0.03), 0.04
                ),
                0.8,
            )
            world.release()
            world.settle()
        else:
            world.disturb()
        shots += [
            (world.sheet.smoothed(), random_view(rng, world.bed_m, size_px)) for _ in range(VIEWS)
        ]
    for _ in range(TOWELS):
        sheet, bed_m = folded_sheet(rng), (rng.uniform(1.3, 2.5), rng.uniform(1, 2.5))
        if rng.random() < 0.1:
            sheet, bed_m = replace(sheet, grid_m=sheet.grid_m - (0, 0, 5)), world.bed_m
        shots.append((sheet, random_view(rng, bed_m, size_px, rng.choice((0.2, 0.2, 0.7)))))
    depths_m, regions, corners_px = zip(
        *(capture(sheet, view, rng) for sheet, view in shots), strict=True
    )
    return {
        "depth_mm": np.round(np.stack(depths_m) * 1000).astype(np.uint16),
        "regions": np.stack(regions),
        "corners_px": np.stack(corners_px),
        "lenses": np.array([(v.lens.fx, v.lens.fy, v.lens.cx, v.lens.cy) for _, v in shots]),
    }
