"""A `TactileResult` as ROS messages."""

import math
from collections.abc import Iterable, Iterator
from typing import Any

from builtin_interfaces.msg import Duration
from geometry_msgs.msg import Point, Quaternion, Vector3
from std_msgs.msg import ColorRGBA, Header
from tactile_manipulation import msg
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import Marker, MarkerArray

from tactile_core.geometry import quaternion_from_euler
from tactile_core.messages import filled, transform_message
from tactile_perception.touch.overlay import SLIP_RGB, TOUCH_RGB
from tactile_perception.touch.results import ContactEllipse, TactileResult, Touch

_ARROW_M = 0.006


def touch_message(touch: Touch, header: Header) -> msg.Touch:
    """The message for the topic `touch`."""
    return msg.Touch(header=header, **vars(touch))


def later_messages(result: TactileResult, header: Header) -> Iterator[tuple[str, Any]]:
    """The other topics and their messages, the most urgent first."""
    yield "slip", msg.Slip(header=header, **vars(result.slip))
    yield "contacts", contacts_message(result.contacts, header)


def contacts_message(contacts: Iterable[ContactEllipse], header: Header) -> msg.Contacts:
    """The message for the topic `contacts`."""
    return msg.Contacts(header=header, contacts=list(map(_ellipse, contacts)))


def _ellipse(contact: ContactEllipse) -> msg.ContactEllipse:
    values = dict(vars(contact))
    return msg.ContactEllipse(center=filled(Point, values.pop("center_m")), **values)


def contact_frames(result: TactileResult, header: Header) -> TFMessage:
    """A frame `<sensor>_contact_<n>` per contact, with x along its major axis."""
    transforms = [
        transform_message(
            header,
            f"{header.frame_id}_contact_{rank}",
            contact.center_m,
            quaternion_from_euler(0, 0, contact.angle_rad),
        )
        for rank, contact in enumerate(result.contacts)
    ]
    return TFMessage(transforms=transforms)


def marker_array(result: TactileResult, header: Header, size_m: tuple[float, float]) -> MarkerArray:
    """The gel as a plate, each contact as a disc, and slip as an arrow."""
    markers = [Marker(header=header, action=Marker.DELETEALL)]

    def add(
        kind: int,
        rgb: tuple[int, int, int],
        scale_m: tuple[float, float, float],
        at_m: tuple[float, ...],
        yaw_rad: float = 0.0,
    ) -> None:
        marker = Marker(
            header=header, ns="gel", id=len(markers), type=kind, lifetime=Duration(sec=1)
        )
        marker.color = ColorRGBA(r=rgb[0] / 255, g=rgb[1] / 255, b=rgb[2] / 255, a=0.9)
        marker.scale, marker.pose.position = filled(Vector3, scale_m), filled(Point, at_m)
        marker.pose.orientation = filled(Quaternion, quaternion_from_euler(0, 0, yaw_rad))
        markers.append(marker)

    add(Marker.CUBE, (110, 120, 135), (*size_m, 2e-4), (0.0, 0.0))
    slip = result.slip
    for contact in result.contacts:
        axes_m = (2 * contact.semi_major_m, 2 * contact.semi_minor_m, 6e-4)
        colour = SLIP_RGB if slip.slipping else TOUCH_RGB
        add(Marker.CYLINDER, colour, axes_m, contact.center_m, contact.angle_rad)
    if slip.slipping and result.contacts:
        (x_m, y_m), heading_rad = result.contacts[0].center_m, slip.direction_rad
        if slip.rotational:  # a tangent at the rim
            x_m += result.contacts[0].semi_major_m
            heading_rad = math.copysign(math.pi / 2, slip.angular_velocity_rad_s)
        add(Marker.ARROW, (255, 255, 255), (_ARROW_M, 1e-3, 1e-3), (x_m, y_m), heading_rad)
    return MarkerArray(markers=markers)
