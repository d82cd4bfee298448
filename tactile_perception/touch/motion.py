"""How the object's imprint and the gel's skin move from one frame to the next."""

import math
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from tactile_core.arrays import Array
from tactile_core.images import LOG_LEVELS

_MAX_POINTS = 300  # bounds the time, whatever the contact's size
_DOT_KERNEL = np.ones((7, 7), np.uint8)  # wider than any dot in the coarse view
_RIM_KERNEL = np.ones((3, 3), np.uint8)
_IMPRINT_NOISE = 0.0007  # log-brightness per pixel; a weaker gradient says nothing about motion
_MAX_STEP_PX = 12.0
_STILL = np.zeros(3)
# Each point and its four neighbours, so that one look-up gives value and gradient.
_CROSS = np.array([[0, 1, -1, 0, 0], [0, 0, 0, 1, -1]], np.float32)[..., None]
# From those five: the change per pixel of x and of y, room for that of a turn, and the change
# from pressing harder, which scales an imprint and moves nothing.
_DIFFERENCES = np.array(
    [[0, -0.5, 0.5, 0, 0], [0, 0, 0, -0.5, 0.5], [0] * 5, [1, 0, 0, 0, 0]], np.float32
)
_MOTION_ONLY = np.diag([1, 1, 1, 1e-6])


def dot_strength(coarse: Array) -> Array:
    """How much darker each pixel is than the gel around it, from 0 to 1."""
    grey = cv2.cvtColor(coarse, cv2.COLOR_RGB2GRAY)
    around = cv2.morphologyEx(grey, cv2.MORPH_CLOSE, _DOT_KERNEL)
    return cv2.divide(around - grey, cv2.add(around, _FLOOR), dtype=cv2.CV_32F)


_FLOOR = np.full(1, 16.0)


def has_dots(coarse: Array) -> bool:
    """Whether small dark spots are spread over the middle of the gel, clear of any housing."""
    dark = (dot_strength(coarse)[12:48, 16:64] > 0.17).view(np.uint8)
    _, _, boxes, centres = cv2.connectedComponentsWithStats(dark, connectivity=4)
    spots = centres[1:][boxes[1:, 2:4].max(1, initial=0) <= 8]
    return len({(x // 16, y // 12) for x, y in spots.tolist()}) >= 7


def _shading(coarse: Array, dotted: bool) -> Array:
    return cv2.LUT(
        cv2.morphologyEx(coarse, cv2.MORPH_CLOSE, _DOT_KERNEL) if dotted else coarse, LOG_LEVELS
    )


@dataclass(frozen=True)
class Step:
    """Motion between two frames in the landscape view: x and y in metres, then radians."""

    imprint: tuple[float, float, float]
    skin: tuple[float, float, float] | None  # None on a gel without dots
    radius_m: float  # of gyration of the contact, which turns an angle into a travel
    area_m2: float
    contrast: float  # of the imprint, in log-brightness
    misfit: float  # share of the imprint that no motion or pressing explains
    evidence: float  # log of how much better sliding explains the change than sticking does


@dataclass(frozen=True)
class _View:
    form: Array
    texture: Array
    dots: Array | None
    contact: Array


def _object_share(texture: Array, contact: Array) -> float:
    """How much of the fine detail in a contact is the object's. The rest holds the tracker back."""
    area = cv2.countNonZero(contact)
    inside = cv2.norm(texture, cv2.NORM_L2SQR, contact)
    outside = (cv2.norm(texture, cv2.NORM_L2SQR) - inside) * area / max(contact.size - area, 1)
    return max(1 - 4 * outside / (inside + 1e-9), 0.0)


class MotionTracker:
    """Aligns each frame's contact with the last one's."""

    def __init__(
        self, m_per_px: tuple[float, float], dotted: bool, reference: Array | None
    ) -> None:
        self._m_per_px = m_per_px
        self.dotted = dotted
        self._background = None if reference is None else _shading(reference, dotted)
        self._last: _View | None = None
        self._slid = _STILL

    def step(self, coarse: Array, contact: Array) -> Step | None:
        """Take the next frame and its uint8 contact mask. None if nothing can be compared."""
        shading = _shading(coarse, self.dotted)
        if self._background is not None:
            shading -= self._background
        smooth = cv2.GaussianBlur(shading, (11, 11), 0)
        form = smooth - cv2.blur(shading, (31, 31))  # anything wider is flicker
        texture = cv2.GaussianBlur(shading, (3, 3), 0) - smooth
        dots = cv2.GaussianBlur(dot_strength(coarse), (3, 3), 0) if self.dotted else None
        last, self._last = self._last, _View(form, texture, dots, cv2.dilate(contact, _RIM_KERNEL))
        points = cv2.findNonZero(last.contact & self._last.contact) if last else None
        if last is None or points is None or len(points) < 9:
            self._slid = _STILL
            return None
        area_m2 = cv2.countNonZero(contact) * math.prod(self._m_per_px)
        # A stride with no factor in common with the width samples every column.
        stride = next(n for n in (1, 3, 7, 11, 17) if len(points) <= n * _MAX_POINTS)
        patch = _Patch(points.reshape(-1, 2)[::stride], self._m_per_px)
        skin, skin_m = _STILL, None
        if last.dots is not None and dots is not None:
            skin = patch.align(last.dots, dots, _STILL, _STILL)[0]
            skin_m = patch.in_metres(skin)
        # Where the imprint cannot show motion, as along an edge, it is taken to stick to the skin.
        share = _object_share(texture, self._last.contact)
        before, now = (cv2.scaleAdd(view.texture, share, view.form) for view in (last, self._last))
        motion, *quality = patch.align(before, now, skin, self._slid)
        self._slid = motion - skin
        return Step(patch.in_metres(motion), skin_m, patch.radius_m, area_m2, *quality)


class _Patch:
    """Sample points of a contact, and Gauss-Newton alignment of images over them."""

    def __init__(self, points_px: Array, m_per_px: tuple[float, float]) -> None:
        self._m_per_px = wide_m, high_m = m_per_px
        # Rows of x and of y: numpy is slow along an axis of length two.
        self._points = np.ascontiguousarray(points_px.T, np.float32)
        self._cross = (self._points[:, None] + _CROSS).reshape(2, 1, -1)
        arm_x, arm_y = self._points - cv2.reduce(self._points, 1, cv2.REDUCE_AVG)
        self.radius_m = math.sqrt(
            float(wide_m**2 * (arm_x @ arm_x) + high_m**2 * (arm_y @ arm_y)) / len(arm_x)
        )
        # The motion, in pixels, of a turn that moves a typical point by one pixel's width.
        self._turn = np.array(
            [arm_y * (-high_m / self.radius_m), arm_x * (wide_m**2 / high_m / self.radius_m)]
        )

    def in_metres(self, motion: Array) -> tuple[float, float, float]:
        x_px, y_px, turn_px = motion.tolist()
        wide_m, high_m = self._m_per_px
        return x_px * wide_m, y_px * high_m, turn_px * wide_m / self.radius_m

    def align(
        self, before: Array, now: Array, expected: Array, last_excess: Array
    ) -> tuple[Array, float, float, float]:
        """The shift and turn that carry `before` to `now`, and a `Step`'s last three fields."""
        jacobian = _DIFFERENCES @ _sample(before, self._cross).reshape(5, -1)
        turn = self._turn.repeat(before.shape[2], 1) if before.ndim == 3 else self._turn
        jacobian[2] = jacobian[0] * turn[0] + jacobian[1] * turn[1]
        normal = (jacobian @ jacobian.T).astype(float)
        energy = normal[3, 3] + 1e-9
        # Damping keeps what cannot be seen, such as a ball's spin, at zero.
        damping = 0.005 * (normal[0, 0] + normal[1, 1]) + jacobian.shape[1] * _IMPRINT_NOISE**2 / 4
        solver = cv2.invert(normal + damping * _MOTION_ONLY, flags=cv2.DECOMP_CHOLESKY)[1]

        def compared(motion: Array) -> tuple[Array, float]:
            """The pull on each unknown, and the squared error once pressing is allowed for."""
            x_px, y_px, turn_px = motion.tolist()
            moved = self._points + self._turn * turn_px
            error = _sample(now, (moved[:1] + x_px, moved[1:] + y_px)).ravel() - jacobian[3]
            pull = jacobian @ error
            return pull, float(error @ error - pull[3] ** 2 / energy)

        motion = expected
        pull, error = compared(motion)
        stuck_error = error
        if math.hypot(*last_excess) > 0.7:  # fast sliding is found only from near its last speed
            onward = compared(expected + last_excess)
            if onward[1] < error:
                motion, (pull, error) = expected + last_excess, onward
        for _ in range(6):
            pull[:3] -= damping * (motion - expected)
            change = solver[:3] @ pull
            motion = motion + change
            if math.hypot(*change) < 0.25:
                error -= float(change @ pull[:3])
                break
            pull, error = compared(motion)
        if math.hypot(*motion) > _MAX_STEP_PX or error > stuck_error:
            motion, error = expected, stuck_error
        floor = 1e-3 * energy
        error = max(error, 0.0) + floor
        misfit = min(math.sqrt(error / energy), 1.0)
        return (
            motion,
            math.sqrt(energy / jacobian.shape[1]),
            misfit,
            math.log((max(stuck_error, 0) + floor) / error),
        )


def _sample(image: Array, x_and_y_px: Any) -> Array:
    return cv2.remap(image, *x_and_y_px, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
