"""Markers for rviz."""

from collections.abc import Iterable, Sequence

import numpy as np
from geometry_msgs.msg import Point, Vector3
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from tactile_core.arrays import Array
from tactile_core.messages import filled


def marker(
    stamp: Header, kind: int, points_m: Array, rgb: Sequence[int] | Array, size_m: float
) -> Marker:
    """A list of lines or of spheres, in one uint8 colour."""
    red, green, blue = (np.asarray(rgb) / 255).tolist()
    return Marker(
        header=stamp,
        type=kind,
        points=[filled(Point, point) for point in points_m.reshape(-1, 3)],
        color=ColorRGBA(r=red, g=green, b=blue, a=1.0),
        scale=filled(Vector3, (size_m,) * 3),
    )


def replacing(stamp: Header, markers: Iterable[Marker]) -> MarkerArray:
    """An array that takes the place of the last one."""
    numbered = [Marker(header=stamp, action=Marker.DELETEALL), *markers]
    for number, entry in enumerate(numbered):
        entry.id = number
    return MarkerArray(markers=numbered)
