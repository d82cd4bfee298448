"""A whole simulated sensor: skin, light and camera."""

from dataclasses import dataclass

import cv2
import numpy as np

from tactile_core.arrays import Array
from tactile_core.images import resized
from tactile_core.profiles import SensorProfile
from tactile_sim.gel import skin
from tactile_sim.gel.elastic import Dent, press, surface_motion_px
from tactile_sim.gel.fields import blur, log_uniform, pixel_grid
from tactile_sim.gel.indenters import Indenter
from tactile_sim.gel.optics import Camera, Lighting, random_lighting, rgb_ring
from tactile_sim.noise import smooth_noise


@dataclass(frozen=True)
class Load:
    """Where an object is on the gel, and how it strains it. Image axes, from the centre."""

    indenter: Indenter
    depth_m: float
    x_m: float = 0.0
    y_m: float = 0.0
    angle_rad: float = 0.0
    shear_m: tuple[float, float] = (0.0, 0.0)
    twist_rad: float = 0.0
    stuck: float = 1.0  # share of the contact that does not creep


@dataclass
class GelSensor:
    """Renders what a gel's camera sees under a load."""

    size_px: tuple[int, int]
    m_per_px: float
    lighting: Lighting
    camera: Camera
    reflectance: Array  # float32 HxWx3; it moves with the skin
    drape_m: float = 4e-4  # how far the skin is drawn in around a contact
    coating_m: float = 8e-5  # detail finer than this is lost
    reach_m: float = 2e-3  # how far shear spreads
    sag: float = 0.0  # see `press`
    spread: float = 0.3  # how far the skin is pushed aside, per unit of depth

    @classmethod
    def typical(
        cls, size_px: tuple[int, int], m_per_px: float, markers: bool = False, seed: int = 0
    ) -> "GelSensor":
        """A clean three-colour sensor; without markers it casts DIGIT-like shadows."""
        rng = np.random.default_rng(seed)
        reflectance = skin.grain(rng, size_px, 0.004)
        if markers:
            reflectance *= skin.marker_dots(rng, size_px, columns=10, radius=0.17, ink=0.85)
        lighting = rgb_ring(size_px, shadow=0.0 if markers else 0.4)
        return cls(
            size_px,
            m_per_px,
            lighting,
            Camera(rng, size_px),
            skin.in_colour(rng, reflectance * 0.6, 0.2),
        )

    @classmethod
    def random(
        cls,
        rng: np.random.Generator,
        size_px: tuple[int, int] = (160, 120),
        markers: bool | None = None,
        background: Array | None = None,
    ) -> "GelSensor":
        """A sensor of any make, age and exposure.

        Given a real unit's no-contact frame as `background`, it looks like that unit at rest.
        """
        reflectance = skin.grain(rng, size_px, log_uniform(rng, 0.002, 0.025))
        reflectance *= skin.blemishes(rng, size_px, int(rng.choice([0, 2, 6, 15])))
        if rng.random() < 0.4 if markers is None else markers:
            reflectance *= skin.marker_dots(
                rng,
                size_px,
                columns=log_uniform(rng, 6, 24),
                radius=rng.uniform(0.1, 0.26),
                ink=rng.uniform(0.45, 0.97),
                regular=rng.random() < 0.85,
            )
        camera = Camera(
            rng,
            size_px,
            gamma=rng.uniform(0.55, 1.1),
            focus_px=log_uniform(rng, 0.35, 1.2),
            noise_levels=log_uniform(rng, 0.4, 3),
            noise_grain_px=log_uniform(rng, 1, 3),
            jpeg_quality=int(rng.integers(70, 98)) if rng.random() < 0.3 else 0,
        )
        m_per_px = rng.uniform(0.015, 0.027) / max(size_px)
        lighting = random_lighting(rng, size_px)
        flat = lighting.shade(np.zeros(size_px[::-1], np.float32), m_per_px)
        exposure = rng.uniform(0.22, 0.62) ** (1 / camera.gamma) / float(flat.mean())
        if background is None:
            reflectance = skin.in_colour(rng, reflectance * exposure, rng.uniform(0, 0.7))
            stain = smooth_noise(rng, size_px, log_uniform(rng, 1.5, 12), 3)
            reflectance *= 1 + stain * log_uniform(rng, 0.002, 0.018)
        else:
            levels = cv2.resize(background, size_px, interpolation=cv2.INTER_AREA)
            reflectance = (levels / np.float32(255)) ** (1 / camera.gamma) / np.maximum(flat, 0.02)
        if rng.random() < 0.5:  # no gel is quite flat, least of all an old one
            across_px = log_uniform(rng, 4, 30)
            relief = smooth_noise(
                rng, (size_px[0], size_px[1] // int(rng.integers(1, 5))), across_px
            )
            relief_m = cv2.resize(relief, size_px) * (
                across_px * m_per_px * log_uniform(rng, 0.002, 0.012)
            )
            reflectance = reflectance * (lighting.shade(relief_m, m_per_px) + 0.02) / (flat + 0.02)
        return cls(
            size_px,
            m_per_px,
            lighting,
            camera,
            reflectance,
            drape_m=log_uniform(rng, 2e-4, 7e-4),
            coating_m=log_uniform(rng, 5e-5, 3.5e-4),
            sag=max(rng.uniform(-0.7, 1), 0),
            reach_m=rng.uniform(1e-3, 4e-3),
            spread=rng.uniform(0, 0.6),
        )

    def overlap_m(self, load: Load) -> Array:
        """How far the object reaches past the flat gel's surface at each pixel."""
        pose = (load.x_m, load.y_m, load.angle_rad)
        return np.float32(load.depth_m) - load.indenter.seen_from_gel(
            pose, self.size_px, self.m_per_px
        )

    def dent(self, overlap_m: Array) -> Dent:
        """The gel's shape under an overlap."""
        return press(overlap_m, self.drape_m / self.m_per_px, self.sag)

    def radiance(self, dent: Dent | None = None, load: Load | None = None) -> Array:
        """Float RGB light leaving the gel, before the camera."""
        depth_m = blur(dent.depth_m, self.coating_m / self.m_per_px) if dent else self._flat_m()
        reflectance = self._strained_reflectance(dent, load) if dent and load else self.reflectance
        return self.lighting.shade(depth_m, self.m_per_px) * reflectance

    def render(self, load: Load | None = None, exposure: float = 1.0) -> tuple[Array, Dent]:
        """One uint8 RGB frame, and the true shape of the gel."""
        dent = self.dent(self.overlap_m(load) if load else self._flat_m())
        return self.camera.capture(self.camera.develop(self.radiance(dent, load) * exposure)), dent

    def _flat_m(self) -> Array:
        return np.zeros(self.size_px[::-1], np.float32)

    def _strained_reflectance(self, dent: Dent, load: Load) -> Array:
        reach_px = self.reach_m / self.m_per_px
        shear_px = (load.shear_m[0] / self.m_per_px, load.shear_m[1] / self.m_per_px)
        move_x, move_y = surface_motion_px(dent, shear_px, load.twist_rad, reach_px, load.stuck)
        bulge = blur(dent.depth_m, reach_px / 2)
        scale = self.spread * reach_px / self.m_per_px / 8
        x, y = pixel_grid(self.size_px)
        from_x = x - move_x + cv2.Sobel(bulge, -1, 1, 0, scale=scale)
        from_y = y - move_y + cv2.Sobel(bulge, -1, 0, 1, scale=scale)
        return cv2.remap(
            self.reflectance, from_x, from_y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
        )


class SimulatedGel:
    """A typical sensor with a profile's view, rendered at 160 px and enlarged."""

    def __init__(self, profile: SensorProfile, markers: bool, seed: int) -> None:
        self._size_px = width, height = profile.image_px
        shrink = max(width, height) / 160
        size_px = (round(width / shrink), round(height / shrink))
        self._sensor = GelSensor.typical(size_px, profile.m_per_px * shrink, markers, seed)

    def frame(self, load: Load | None) -> Array:
        """uint8 RGB at the profile's size."""
        return resized(self._sensor.render(load)[0], self._size_px)
