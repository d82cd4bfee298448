"""Labelled synthetic frames for training the contact model."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from tactile_core.arrays import Array
from tactile_sim.gel import skin
from tactile_sim.gel.fields import blur, log_uniform, pixel_grid, shifted
from tactile_sim.gel.indenters import random_indenter
from tactile_sim.gel.sensor import GelSensor, Load
from tactile_sim.noise import smooth_noise

_FRAMES_PER_SENSOR = 4
_FAINTEST_LEVELS = 7.0  # a dent that changes the image less cannot be seen, so is no example
_FAINTEST_ALONE_LEVELS = 11.0  # of its edges, which must stand out from any unit's uneven light
_SIZES_PX = [(160, 120)] * 4 + [(140, 140), (176, 108)]


@dataclass(frozen=True)
class Example:
    """A frame, an earlier no-contact frame of the same sensor, and the truth."""

    rgb: Array
    reference: Array
    contact: Array  # uint8, 255 in contact
    needs_reference: bool  # the dent is too shallow to tell from uneven light


def examples(seed: int, backgrounds: Sequence[Sequence[Array]] = ()) -> Iterator[Example]:
    """An endless, repeatable stream. About three frames in ten show no contact.

    `backgrounds` holds real no-contact frames, grouped by unit; they light a third of the sensors.
    """
    rng = np.random.default_rng(seed)
    while True:
        real = _varied(rng, backgrounds) if backgrounds and rng.random() < 0.33 else None
        sensor = GelSensor.random(rng, _SIZES_PX[rng.integers(len(_SIZES_PX))], background=real)
        housing = _Housing(rng, sensor.size_px)
        flat = sensor.radiance()
        for _ in range(_FRAMES_PER_SENSOR):
            pressed = _pressed(rng, sensor, flat, housing) if rng.random() < 0.76 else None
            radiance, contact, faint = pressed or (flat, np.zeros(flat.shape[:2], np.uint8), False)
            earlier = _aged(rng, sensor, flat)
            now, then = (sensor.camera.develop(housing.around(r)) for r in (radiance, earlier))
            if rng.random() < 0.3:  # the gel creeps in its frame
                then = shifted(then, *rng.normal(0, rng.choice([0.1, 0.3]), 2))
            if rng.random() < 0.2:  # mains flicker under a rolling shutter
                now += np.repeat(rng.normal(0, 0.8, (len(now), 1, 3)), 2, 0)[: len(now)]
            yield Example(sensor.camera.capture(now), sensor.camera.capture(then), contact, faint)


def _varied(rng: np.random.Generator, backgrounds: Sequence[Sequence[Array]]) -> Array:
    """A real frame as another unit might show it: turned, cropped and tinted."""
    unit = backgrounds[int(rng.integers(len(backgrounds)))]
    rgb = np.rot90(unit[int(rng.integers(len(unit)))], int(rng.integers(4)))
    top, bottom, left, right = (rng.random(4) ** 2 * np.repeat(rgb.shape[:2], 2) / 4).astype(int)
    rgb = rgb[top : len(rgb) - bottom, left : rgb.shape[1] - right]
    mix = np.diag(rng.uniform(0.7, 1.3, 3)) + rng.normal(0, 0.1, (3, 3))
    return cv2.transform(np.ascontiguousarray(rgb), mix)


class _Housing:
    """What a camera sees beside the gel: nothing, a dark frame, or the LEDs' glare."""

    def __init__(self, rng: np.random.Generator, size_px: tuple[int, int]) -> None:
        self.window = np.ones(size_px[::-1], np.float32)
        self._glare: Array | float = 0.0
        if rng.random() < 0.2:
            inset = rng.uniform(-0.08, 0.2, (1, 2)) + rng.uniform(-0.06, 0.06, (4, 2))
            corners = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])
            outline = [((corners + inset * (1 - 2 * corners)) * size_px).astype(np.int32)]
            window = cv2.fillPoly(np.zeros_like(self.window), outline, (1,))
            self.window = blur(window, log_uniform(rng, 0.5, 4))
            rim = cv2.polylines(np.zeros_like(window), outline, True, (1,), int(rng.integers(1, 4)))
            tint = np.maximum(smooth_noise(rng, size_px, 30, 3) * 0.4 + 0.5, 0)
            self._glare = blur(rim, 0.8)[..., None] * tint * rng.uniform(0, 0.7)
        elif rng.random() < 0.3:
            x, y = pixel_grid(size_px)
            edge = np.minimum(np.minimum(x, size_px[0] - x), np.minimum(y, size_px[1] - y))
            tint = np.maximum(smooth_noise(rng, size_px, rng.uniform(20, 70), 3), 0)
            self._glare = np.exp(-edge / rng.uniform(3, 18))[..., None] * tint * rng.uniform(0, 0.4)
        self._passed = cv2.cvtColor(self.window, cv2.COLOR_GRAY2RGB)

    def around(self, radiance: Array) -> Array:
        return np.asarray(radiance * self._passed + self._glare, np.float32)


def _pressed(
    rng: np.random.Generator, sensor: GelSensor, flat: Array, housing: _Housing
) -> tuple[Array, Array, bool] | None:
    """Radiance, mask and faintness of one to three presses, unless they cannot be seen at all."""
    half_m = np.array(sensor.size_px) * sensor.m_per_px / 2
    shear_m = rng.normal(0, rng.choice([2e-5, 1e-4, 3e-4]), 2)
    overlaps = []
    for _ in range(rng.choice([1] * 12 + [2, 2, 3])):
        x_m, y_m = rng.uniform(-0.95, 0.95, 2) * half_m * rng.choice([0.7, 1])
        load = Load(
            random_indenter(rng),
            log_uniform(rng, 1.2e-4, 1.8e-3) if rng.random() < 0.6 else rng.uniform(5e-4, 1.8e-3),
            x_m,
            y_m,
            rng.uniform(0, 2 * np.pi),
            (float(shear_m[0]), float(shear_m[1])),
            rng.normal(0, 0.02),
        )
        overlap_m = sensor.overlap_m(load)
        overlaps.append(overlap_m + (load.depth_m - float(overlap_m.max())))
    dent = sensor.dent(np.maximum.reduce(overlaps))
    # The valleys of a texture belong to the contact around them.
    contact = cv2.morphologyEx(dent.contact.view(np.uint8), cv2.MORPH_CLOSE, _VALLEY)
    contact &= housing.window > 0.5
    if cv2.countNonZero(contact) < 12:
        return None
    radiance = sensor.radiance(dent, load)
    unmoved = sensor.radiance(dent)  # the shading alone: a dot that moves says little of where
    change = sensor.camera.develop(unmoved) - sensor.camera.develop(flat)
    if np.abs(change[contact > 0]).max() < _FAINTEST_LEVELS:
        return None
    faint = np.abs(change - blur(change, 6)).max() < _FAINTEST_ALONE_LEVELS
    if rng.random() < 0.4:  # a press bends the whole light guide a little
        radiance *= 1 + smooth_noise(rng, sensor.size_px, 50, 3) * rng.uniform(0, 0.04)
    return radiance, contact * 255, bool(faint)


_VALLEY = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (9, 9))


def _aged(rng: np.random.Generator, sensor: GelSensor, flat: Array) -> Array:
    """The unloaded gel at another time: other exposure, colour balance, dirt and wrinkles."""
    size_px = sensor.size_px
    gain = np.exp(rng.normal(0, rng.choice([0.01, 0.12])) + rng.normal(0, 0.03, 3))
    aged = flat * gain.astype(np.float32)
    if rng.random() < 0.6:
        drift = smooth_noise(rng, size_px, rng.uniform(45, 200), 3)
        aged *= 1 + drift * log_uniform(rng, 0.005, 0.07)
    if rng.random() < 0.3:
        wrinkles = smooth_noise(rng, size_px, log_uniform(rng, 3, 20), 3)
        aged *= 1 + wrinkles * log_uniform(rng, 0.003, 0.02)
    if rng.random() < 0.2:
        aged *= skin.blemishes(rng, size_px, int(rng.integers(1, 4)))[..., None]
    if rng.random() < 0.15:
        aged += rng.uniform(0, 0.1) * float(flat.mean())
    return np.asarray(aged)
