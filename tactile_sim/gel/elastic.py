"""How the gel's skin follows what presses on it, and when it lets go."""

from dataclasses import dataclass

import cv2
import numpy as np

from tactile_core.arrays import Array
from tactile_sim.gel.fields import blur, pixel_grid

# A contact ends where the object accounts for less of the dent than this, as people draw it.
_OBJECT_SHARE = 0.15


@dataclass(frozen=True)
class Dent:
    """The shape of a pressed gel: the simulator's ground truth."""

    depth_m: Array  # float32 HxW, towards the camera
    contact: Array  # bool HxW


def press(overlap_m: Array, drape_px: float, sag: float = 0.0) -> Dent:
    """Drape the skin over an object that would reach `overlap_m` into the flat gel.

    The skin is a membrane on springs: it never enters the object, and relaxes elsewhere.
    With `sag` up to 1, a thick gel also sinks far around the contact.
    """
    solid_m = np.maximum(overlap_m, 0)
    skin_m = solid_m
    for scale in (1.0, 0.6, 0.3):
        skin_m = cv2.max(solid_m, blur(skin_m, drape_px * scale))
    contact = solid_m > _OBJECT_SHARE * skin_m + 1e-6
    return Dent(skin_m + blur(skin_m, 3 * drape_px) * sag if sag else skin_m, contact)


def surface_motion_px(
    dent: Dent, shear_px: tuple[float, float], twist_rad: float, reach_px: float, stuck: float = 1.0
) -> tuple[Array, Array]:
    """How far each point of the skin has moved in x and y.

    The contact carries the whole shear and its surroundings less. With `stuck` under 1 the rim
    lags behind the middle, as in partial slip.
    """
    contact = dent.contact.astype(np.float32)
    near = blur(contact, reach_px)
    near /= max(float(near.max()), 1e-6)
    follow = np.minimum(near * np.float32(1 + 1.5 * stuck), 1)
    moments = cv2.moments(contact)
    area = max(moments["m00"], 1.0)
    x, y = pixel_grid((contact.shape[1], contact.shape[0]))
    shear_px, twist_rad = (float(shear_px[0]), float(shear_px[1])), float(twist_rad)  # stay float32
    return (
        follow * (shear_px[0] - twist_rad * (y - moments["m01"] / area)),
        follow * (shear_px[1] + twist_rad * (x - moments["m10"] / area)),
    )
