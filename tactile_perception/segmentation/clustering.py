"""The classical baselines: remove the table, then join neighbouring points."""

import cv2
import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from tactile_core.arrays import Array
from tactile_core.depth import Intrinsics, checked_depth
from tactile_core.support import along_rays, find_support
from tactile_perception.segmentation.segmenter import Segmentation, described

_ABOVE_TABLE_M = 0.006
_AREA_M2 = (2e-4, 0.06)  # of a cluster that could be an object


def clustered(
    depth_m: Array,
    camera: Intrinsics,
    gap_m: float = 0.004,
    bend_rad: float | None = None,
    region: Array | None = None,
) -> Segmentation:
    """Euclidean clustering; or with `bend_rad`, region growing, which also stops at creases.

    `region` takes the place of the table's removal, as the paper's bin mask does.
    """
    depth_m = checked_depth(depth_m, camera)
    kept = depth_m > 0
    if region is not None:
        kept &= region
    elif support := find_support(depth_m, camera):
        heights_m = depth_m * along_rays(camera, depth_m.shape, support.up) + support.distance_m
        kept &= heights_m > max(_ABOVE_TABLE_M, 3 * support.noise_m)
    y, x = np.indices(depth_m.shape, np.float32)
    points_m = np.nan_to_num(camera.points_m(x, y, depth_m))
    weights = cv2.GaussianBlur(kept.astype(np.float32), (0, 0), 2)[..., None]
    smooth_m = cv2.GaussianBlur(points_m * kept[..., None], (0, 0), 2) / (weights + 1e-6)
    normals = np.cross(*np.gradient(smooth_m, axis=(0, 1)))
    normals /= np.linalg.norm(normals, axis=2, keepdims=True) + 1e-12
    index, links = np.arange(kept.size).reshape(kept.shape), []
    for a, b in ((np.s_[:, 1:], np.s_[:, :-1]), (np.s_[1:], np.s_[:-1])):
        reach_m = gap_m + depth_m[a] / camera.fx
        joined = kept[a] & kept[b] & (np.linalg.norm(points_m[a] - points_m[b], axis=2) < reach_m)
        if bend_rad:
            joined &= (normals[a] * normals[b]).sum(2) > np.cos(bend_rad)
        links.append([index[a][joined], index[b][joined]])
    pairs = np.concatenate(links, 1)
    graph = coo_array((np.ones(pairs.shape[1], bool), tuple(pairs)), (kept.size,) * 2)
    owners = connected_components(graph, directed=False)[1]
    areas_m2 = np.bincount(owners, np.where(kept, depth_m / camera.fx, 0).ravel() ** 2)
    sized = (areas_m2 > _AREA_M2[0]) & (areas_m2 < _AREA_M2[1])
    labels = (np.cumsum(sized) * sized)[owners].reshape(kept.shape)
    # They have no confidence; clusters of a typical object's size are the likelier ones.
    return described(labels, np.exp(-np.abs(np.log(areas_m2[sized] / 0.003))), depth_m, camera)
