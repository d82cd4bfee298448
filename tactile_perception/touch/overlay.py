"""A result drawn on its frame."""

import math

import cv2

from tactile_core.arrays import Array
from tactile_perception.touch.results import TactileResult

TOUCH_RGB = (80, 255, 120)
SLIP_RGB = (255, 80, 60)
_WHITE = (255, 255, 255)


def draw_overlay(rgb: Array, result: TactileResult) -> Array:
    """A copy of the frame with the ellipses, the slip and a caption."""
    canvas, slip = rgb.copy(), result.slip
    unit = max(rgb.shape[:2]) / 320
    pen = max(round(1.5 * unit), 1)
    for contact in result.contacts:
        axes_px = (2 * contact.semi_major_px, 2 * contact.semi_minor_px)
        box = (contact.center_px, axes_px, math.degrees(contact.angle_rad))
        cv2.ellipse(canvas, box, SLIP_RGB if slip.slipping else TOUCH_RGB, pen, cv2.LINE_AA)
    caption = f"touch {result.touch.probability:.2f}" if result.touch.touching else "no touch"
    if slip.slipping and result.contacts:
        x, y = result.contacts[0].center_px
        length = 40 * unit
        if slip.rotational:
            caption = f"slip {math.degrees(slip.angular_velocity_rad_s):+.0f} deg/s"
            x, heading = x + length, math.copysign(math.pi / 2, slip.angular_velocity_rad_s)
        else:
            caption, heading = f"slip {slip.speed_m_s * 1000:.1f} mm/s", slip.direction_rad
        tip = (round(x + length * math.cos(heading)), round(y + length * math.sin(heading)))
        cv2.arrowedLine(canvas, (round(x), round(y)), tip, _WHITE, pen, cv2.LINE_AA, tipLength=0.3)
    canvas[: round(22 * unit)] //= 2
    corner = (round(5 * unit), round(16 * unit))
    cv2.putText(
        canvas, caption, corner, cv2.FONT_HERSHEY_SIMPLEX, 0.5 * unit, _WHITE, 1, cv2.LINE_AA
    )
    return canvas
