"""Light and camera: from a dent to the image that the sensor sees."""

import math
from dataclasses import dataclass, field

import cv2
import numpy as np

from tactile_core.arrays import Array
from tactile_sim.gel.fields import blur, log_uniform, pixel_grid, shifted
from tactile_sim.noise import smooth_noise


@dataclass(frozen=True)
class Led:
    """One light at the gel's rim."""

    azimuth_rad: float  # where it stands, seen from the image's centre
    colour: tuple[float, float, float]  # RGB, about 1 at full
    distance: float = 1.5  # in half image widths; a near light falls off and fans out more
    falloff: float = 1.0  # power of the distance by which it dims
    beam: float = 0.0  # 0 lights the gel evenly; larger values make a narrow fan
    contrast: float = 1.2  # change in brightness per unit of slope towards it
    pattern: Array | float = 1.0  # vignette, and blotches from the light guide


@dataclass
class Lighting:
    """A unit's LEDs and coating, with everything precomputed that no dent changes."""

    size_px: tuple[int, int]
    leds: list[Led]
    shadow: float = 0.0  # share of an LED's light that a cast shadow removes
    shadow_slope: float = 0.25  # rise over run of the rays; low rays make long shadows
    penumbra_px: float = 4.0  # softness of a shadow's edge
    ambient: float = 0.3  # share of the light that has bounced and has no direction
    glow: float = 0.0  # brightening per millimetre that the skin comes nearer
    saturation: float = 1.0  # steep slopes all look alike; at 1, as on a matte surface
    haze: float = 0.0  # share of the light that the gel scatters over several pixels
    gloss: float = 0.0  # how much more a slope towards a light gains than one away loses
    _fields: list[tuple[Array, Array, Array]] = field(init=False, repr=False)

    def __post_init__(self) -> None:
        width, height = self.size_px
        x, y = pixel_grid(self.size_px)
        x, y = (x - width / 2) / (width / 2), (y - height / 2) / (width / 2)
        self._fields = []
        for led in self.leds:
            cos, sin = math.cos(led.azimuth_rad), math.sin(led.azimuth_rad)
            to_x, to_y = led.distance * cos - x, led.distance * sin - y
            distance = np.sqrt(to_x * to_x + to_y * to_y + 0.1)
            to_x, to_y = to_x / distance, to_y / distance
            level = np.exp(led.beam * (to_x * cos + to_y * sin - 1)) * led.pattern
            level *= (led.distance / distance) ** led.falloff
            self._fields.append((level, to_x * led.contrast, to_y * led.contrast))

    def shade(self, depth_m: Array, m_per_px: float) -> Array:
        """Float RGB radiance of a gel dented by `depth_m`."""
        depth_px = depth_m * np.float32(1 / m_per_px)
        slope_x = cv2.Sobel(depth_px, -1, 1, 0, scale=0.125)
        slope_y = cv2.Sobel(depth_px, -1, 0, 1, scale=0.125)
        steepness = slope_x * slope_x + slope_y * slope_y
        facing = 1 / np.sqrt(1 + steepness)
        if self.saturation != 1:
            flatten = np.sqrt(
                (1 + steepness) * self.saturation / (1 + steepness * self.saturation**2)
            )
            slope_x, slope_y = slope_x * flatten, slope_y * flatten
        near = 1 + depth_m * np.float32(self.glow * 1000)
        lit = []
        for led, (level, to_x, to_y) in zip(self.leds, self._fields, strict=True):
            direct = np.maximum(1 - slope_x * to_x - slope_y * to_y, 0) * facing
            if self.gloss:
                direct *= direct * self.gloss + (1 - self.gloss)
            if self.shadow:
                direct *= self._unshadowed(depth_px, led.azimuth_rad)
            lit.append((direct * (1 - self.ambient) + self.ambient) * level * near)
        colours = np.array([led.colour for led in self.leds], np.float32).T
        radiance = cv2.transform(cv2.merge(lit), colours)
        if self.haze:
            return cv2.addWeighted(radiance, 1 - self.haze, blur(radiance, 4), self.haze, 0)
        return radiance

    def _unshadowed(self, depth_px: Array, azimuth_rad: float) -> Array:
        """Share of a light that passes the dent, traced at a quarter of the resolution."""
        small = cv2.resize(depth_px, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA)
        roof = small
        for step in (1, 2, 4, 8):
            away = shifted(roof, -step * math.cos(azimuth_rad), -step * math.sin(azimuth_rad))
            roof = cv2.max(roof, away - 4 * step * self.shadow_slope)
        passed = 1 - self.shadow * np.minimum((roof - small) * 0.6, 1)
        return cv2.resize(blur(passed, self.penumbra_px / 4), self.size_px)


def rgb_ring(size_px: tuple[int, int], shadow: float = 0.0) -> Lighting:
    """Red, green and blue LEDs a third of a turn apart, as most gels have."""
    colours = [(0.62, 0.06, 0.06), (0.06, 0.62, 0.08), (0.06, 0.1, 0.62)]
    leds = [Led(0.5 + 2.094 * i, colour, falloff=0.5) for i, colour in enumerate(colours)]
    return Lighting(size_px, leds, shadow=shadow)


def _fan(rng: np.random.Generator, size_px: tuple[int, int], azimuth_rad: float) -> Array:
    """Log brightness of the lobe, with its streaks, that a bare LED throws over the gel."""
    x, y = pixel_grid(size_px)
    cos, sin, out = math.cos(azimuth_rad), math.sin(azimuth_rad), rng.uniform(0.5, 0.8)
    x, y = x - size_px[0] * (0.5 + out * cos), y - size_px[1] * (0.5 + out * sin)
    reach = np.hypot(x, y) / (size_px[0] * rng.uniform(0.3, 0.8))
    angle = np.arctan2(x * sin - y * cos, -x * cos - y * sin) + rng.normal(0, 0.3)
    streaks = np.interp(
        angle, np.linspace(-2, 2, count := int(rng.integers(20, 90))), rng.normal(size=count)
    )
    lobe = 0.5 + 0.5 * np.tanh(
        (1 - np.hypot(reach, angle / rng.uniform(0.6, 2))) * log_uniform(rng, 2, 10)
    )
    fan = lobe * (rng.uniform(0.1, 0.8) + streaks * rng.uniform(0, 0.07))
    return blur(fan.astype(np.float32), 1.0)


def random_lighting(rng: np.random.Generator, size_px: tuple[int, int]) -> Lighting:
    """Any plausible unit: three or four LEDs, coloured or white, near or far."""
    count = 3 if rng.random() < 0.85 else 4
    spacing = np.pi / 2 if count == 4 or rng.random() < 0.3 else 2 * np.pi / 3
    azimuths = rng.uniform(0, 7) + spacing * np.arange(count) + rng.normal(0, 0.15, count)
    colours = np.vstack([np.eye(3), np.full(3, 0.4)])[rng.permutation(count)]
    bleed = 1.0 if rng.random() < 0.05 else rng.uniform(-0.05, 0.4)
    colours = (colours * (1 - bleed) + bleed * rng.uniform(0.1, 0.6, (count, 3))) * rng.uniform(
        0.65, 1.2, 3
    )
    near = rng.random() < 0.5  # DIGIT-like: point lights that graze the gel
    x, y = pixel_grid(size_px)
    radius2 = (x / size_px[0] - rng.normal(0.5, 0.05)) ** 2
    radius2 += (y / size_px[1] - rng.normal(0.5, 0.05)) ** 2
    vignette = rng.uniform(0, 3)
    blotches = rng.uniform(0, 0.2)
    contrast = log_uniform(rng, 0.7, 2.4)

    def pattern(azimuth_rad: float) -> Array:
        wide = smooth_noise(rng, size_px, rng.uniform(35, 80))
        narrow = smooth_noise(rng, size_px, rng.uniform(14, 35)) * rng.uniform(0, 0.2)
        fan = _fan(rng, size_px, azimuth_rad) if near and rng.random() < 0.7 else 0.0
        return np.exp(fan + (wide + narrow) * blotches - radius2 * (vignette + rng.normal(0, 0.8)))

    leds = [
        Led(
            float(azimuth),
            (float(colour[0]), float(colour[1]), float(colour[2])),
            rng.uniform(1.0, 1.8) if near else rng.uniform(1.5, 5),
            rng.uniform(0, 1.3),
            rng.uniform(0, 9) if near else rng.uniform(0, 2),
            contrast * log_uniform(rng, 0.5, 1.5),
            pattern(float(azimuth)),
        )
        for azimuth, colour in zip(azimuths, colours, strict=True)
    ]
    return Lighting(
        size_px,
        leds,
        shadow=rng.uniform(0.1, 0.8) if rng.random() < (0.8 if near else 0.3) else 0.0,
        shadow_slope=log_uniform(rng, 0.1, 0.7),
        penumbra_px=log_uniform(rng, 1.5, 9),
        ambient=rng.uniform(0.1, 0.55),
        glow=rng.uniform(-0.08, 0.25),
        saturation=log_uniform(rng, 1, 8),
        haze=max(rng.uniform(-0.3, 0.5), 0),
        gloss=rng.uniform(-0.15, 0.25),
    )


class Camera:
    """Exposure, tone curve, focus, noise and JPEG."""

    def __init__(
        self,
        rng: np.random.Generator,
        size_px: tuple[int, int],
        gamma: float = 0.8,
        focus_px: float = 0.6,
        noise_levels: float = 1.5,
        noise_grain_px: float = 1.0,
        jpeg_quality: int = 0,
    ) -> None:
        self._rng, self._focus_px, self._jpeg_quality = rng, focus_px, jpeg_quality
        self.gamma = gamma
        # Each frame takes a window of one noise image: drawing fresh noise costs more than shading.
        bank_px = (size_px[0] + 32, size_px[1] + 32)
        self._noise = smooth_noise(rng, bank_px, noise_grain_px, 3) * np.float32(noise_levels)

    def develop(self, radiance: Array) -> Array:
        """Float RGB in grey levels, before noise."""
        return cv2.pow(np.maximum(blur(radiance, self._focus_px), 1e-4), self.gamma) * 255

    def capture(self, levels: Array) -> Array:
        """The uint8 RGB frame for a developed image."""
        height, width = levels.shape[:2]
        y, x = self._rng.integers(0, 32, 2)
        rgb = cv2.add(levels, self._noise[y : y + height, x : x + width], dtype=cv2.CV_8U)
        if self._jpeg_quality:
            packed = cv2.imencode(".jpg", rgb, [cv2.IMWRITE_JPEG_QUALITY, self._jpeg_quality])[1]
            return np.asarray(cv2.imdecode(packed, cv2.IMREAD_COLOR))
        return rgb
