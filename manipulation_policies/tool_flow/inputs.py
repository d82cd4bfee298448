"""What the network is shown of a labelled cloud."""

import numpy as np

from tactile_core.arrays import Array

TOOL_POINTS, TARGET_POINTS = 24, 72
FEATURES = 11
UNIT_M = 0.1


def spread(points_m: Array, count: int) -> Array:
    """`count` of the points, in steps of the golden ratio, which fall evenly on any scan order."""
    return np.asarray(points_m[(np.arange(count) * 0.6180339887 % 1 * len(points_m)).astype(int)])


def features(tool_m: Array, target_m: Array, position_m: Array, rotation: Array) -> Array:
    """(..., points, FEATURES), the tool's first. Leading axes are a batch.

    Each point is given from the tool's origin, along the base's axes and along the tool's own; then
    from the middle of its class, which shows sizes; then by its height and its class.
    """
    points_m = np.concatenate([tool_m, target_m], -2)
    offsets = (points_m - position_m[..., None, :]) / UNIT_M
    own = np.concatenate([p - p.mean(-2, keepdims=True) for p in (tool_m, target_m)], -2) * (
        2 / UNIT_M
    )
    is_tool = np.broadcast_to(
        (np.arange(points_m.shape[-2]) < tool_m.shape[-2])[:, None], (*own.shape[:-1], 1)
    )
    columns = [offsets, offsets @ rotation, own, points_m[..., 2:] / UNIT_M - 1, is_tool]
    return np.concatenate(columns, -1, dtype=np.float32)
