"""Touch, contacts and slip from a stream of gel frames."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from tactile_core.arrays import Array
from tactile_core.errors import TactileError
from tactile_core.images import check_size, resized
from tactile_core.models import Model, sigmoid
from tactile_core.profiles import SensorProfile
from tactile_core.tearing import TearDetector
from tactile_perception.gel_state.analyser import GelAnalyser
from tactile_perception.gel_state.calibration import load_unit
from tactile_perception.gel_state.health import HealthMonitor
from tactile_perception.gel_state.views import Grid
from tactile_perception.touch.contact import ContactFinder, Evidence
from tactile_perception.touch.ellipses import contact_ellipses
from tactile_perception.touch.motion import MotionTracker, has_dots
from tactile_perception.touch.reference import Reference
from tactile_perception.touch.results import Slip, TactileResult, Touch
from tactile_perception.touch.settings import TactileSettings
from tactile_perception.touch.slip import SlipDetector
from tactile_perception.touch.slip_window import SlipLimits
from tactile_perception.touch.views import COARSE_PX, FINE_PX, landscape

WEIGHTS_DIR = Path(__file__).parent / "weights"
_SAME_ASPECT = 0.03
_NO_CONTACT = np.zeros(COARSE_PX[::-1], np.uint8)


@lru_cache(maxsize=8)
def _shipped(task: str, providers: tuple[str, ...]) -> Model:
    return Model(WEIGHTS_DIR / f"{task}.onnx", task, providers)


class TactileProcessor:
    """One sensor's perception. Give it every frame, in order.

    `reference` is a frame with nothing touching. Without one it judges frames by themselves,
    until it has seen steady untouched ones. `settings` are the fields of `TactileSettings`.
    """

    def __init__(
        self,
        profile: str | Path | SensorProfile = "generic",
        reference: Array | None = None,
        **settings: Any,
    ) -> None:
        self.profile = SensorProfile.load(profile)
        self.settings = chosen = TactileSettings.from_mapping(settings)
        touch, self._slip_model = (
            Model(path, task, chosen.providers) if path else _shipped(task, chosen.providers)
            for task, path in (("touch", chosen.touch_model), ("slip", chosen.slip_model))
        )
        joint = "contact" in touch.outputs
        self._models = (touch, None) if joint else (_shipped("touch", chosen.providers), touch)
        self.reference = Reference()
        self.slip_detector: SlipDetector | None = None
        self._tears = TearDetector()
        self._last: TactileResult | None = None
        self._shape: tuple[int, ...] = ()
        self._seen: tuple[Array, Array] | None = None  # the last fine view and its contact mask
        self.use_unit(chosen.serial)
        if reference is not None:
            self._fit_to(_checked(reference, "reference").shape)
            self.reference.set(landscape(reference, FINE_PX))

    def use_unit(self, serial: str) -> None:
        """Load the calibrations of the sensor with this serial number, in place of any others."""
        self._analyser: GelAnalyser | None = None
        self._health = HealthMonitor()
        self.calibrations = {}  # a refused file must not leave another unit's in use
        self.calibrations = load_unit(self.settings.calibration_dir, serial, self.profile)
        self._health.baseline = next((c.reference for c in self.calibrations.values()), None)

    @property
    def analyser(self) -> GelAnalyser:
        """What measures shape, shear and force against the present reference."""
        if self._analyser is None:
            dotted = self._dotted(resized(self.views[0], COARSE_PX))
            grid = Grid.of(self._shape, self.profile)
            self._analyser = GelAnalyser(grid, self._finder.usable, dotted, self.calibrations)
        return self._analyser

    @property
    def views(self) -> tuple[Array, Array, Array]:
        """The analyser's inputs for the last frame, which must have had a reference."""
        if self._seen is None or self.reference.fine_rgb is None:
            raise TactileError("No frame has been judged against a reference yet.")
        return self._seen[0], self.reference.fine_rgb, self._seen[1]

    def health(self) -> list[str]:
        """What is wrong with the gel or its light, if three calls in a row have found it."""
        if self._seen is None:
            return []
        contact, usable = (resized(mask, FINE_PX) for mask in (self._seen[1], self._finder.usable))
        looks_free = (
            bool(contact.any()) and self._judge_alone(resized(self._seen[0], COARSE_PX)) < 0
        )
        return self._health.check(
            self._seen[0], self.reference.fine_rgb, contact, usable, looks_free
        )

    def renew_reference(self) -> None:
        """Take the next steady frames as the reference. Nothing may touch the gel meanwhile."""
        self.reference.renew()

    def process(
        self, rgb: Array, stamp_s: float, on_touch: Callable[[Touch], None] = lambda _: None
    ) -> TactileResult:
        """Judge a uint8 HxWx3 RGB frame, captured at `stamp_s` on any clock.

        `on_touch` gets the result's `touch` as soon as that is known, before the slower rest.
        """
        rgb = _checked(rgb, "frame")
        if not math.isfinite(stamp_s):
            raise TactileError(f"A frame's stamp is {stamp_s}. Give its time in seconds.")
        notice = self._fit_to(rgb.shape) if rgb.shape != self._shape else ""
        last = self._last
        if last and not 0 <= stamp_s - last.stamp_s <= self.settings.max_gap_s:
            last, self._tears = None, TearDetector()
        if self._tears.is_torn(rgb) and last:
            notice = "A frame was torn, so the previous answer stands. Check the camera's USB link."
            on_touch(last.touch)
            return replace(last, stamp_s=stamp_s, notice=notice)

        fine = landscape(rgb, FINE_PX)
        fine = fine.copy() if fine is rgb else fine  # the caller may reuse its buffer
        coarse = resized(fine, COARSE_PX)
        evidence = self._finder.find(coarse, self.reference.coarse)
        probability = sigmoid(evidence.touch_logit)
        held = last is not None and last.touch.touching
        touching = probability > (self.settings.touch_off if held else self.settings.touch_on)
        touch = Touch(touching, probability, self.reference.coarse is not None)
        on_touch(touch)
        self._seen = fine, (evidence.contact_logits > 0).view(np.uint8) if touching else _NO_CONTACT
        if touching:
            result = self._in_contact(rgb, coarse, evidence, touch, stamp_s, last if held else None)
        else:
            result, self.slip_detector = TactileResult(stamp_s, touch, Slip(), ()), None
        if touch.has_reference and (self.calibrations or self.settings.shear):
            area_m2 = sum(contact.area_m2 for contact in result.contacts)
            result = replace(
                result, **self.analyser.analyse(self.views, area_m2, self.settings.shear)
            )

        generation = self.reference.generation
        self.reference.observe(fine, evidence.touch_logit, touching, stamp_s, self._judge_alone)
        if self.reference.generation != generation:
            self.slip_detector = self._analyser = None
        self._last = result
        return replace(result, notice=notice) if notice else result

    def _in_contact(
        self,
        rgb: Array,
        coarse: Array,
        evidence: Evidence,
        touch: Touch,
        stamp_s: float,
        last: TactileResult | None,
    ) -> TactileResult:
        m_per_px = self.profile.scale_m_per_px(rgb.shape)
        contacts = contact_ellipses(evidence.contact_logits, rgb.shape, m_per_px)
        if last is None or self.slip_detector is None:
            last, self.slip_detector = None, self._new_slip_detector(coarse, m_per_px)
        if last and last.stamp_s == stamp_s:  # no time has passed for anything to move in
            slip = last.slip
        else:
            mask = (evidence.contact_logits > 0).view(np.uint8)
            slip = self.slip_detector.update(rgb, coarse, mask, stamp_s)
        return TactileResult(stamp_s, touch, slip, contacts, self.slip_detector.pose)

    def _new_slip_detector(self, coarse: Array, m_per_px: float) -> SlipDetector:
        height, width = self._shape[:2]
        scale = (
            m_per_px * max(height, width) / COARSE_PX[0],
            m_per_px * min(height, width) / COARSE_PX[1],
        )
        tracker = MotionTracker(scale, self._dotted(coarse), self.reference.coarse)
        limits = SlipLimits(self.profile.shear_limit_m, self.settings.min_slip_m)
        return SlipDetector(
            self._slip_model, tracker, limits, self.settings.slip_on, height > width
        )

    def _dotted(self, coarse: Array) -> bool:
        if self.profile.markers != "auto":
            return self.profile.markers == "true"
        return has_dots(coarse if self.reference.coarse is None else self.reference.coarse)

    def _judge_alone(self, coarse: Array) -> float:
        return self._finder.find(coarse, None).touch_logit

    def _fit_to(self, shape: tuple[int, ...]) -> str:
        """Adapt to a frame size. The reference stays if the view is the same."""
        old, self._shape = self._shape, shape
        self._finder = ContactFinder(
            self._models[0], self._models[1], self.profile, shape[0] > shape[1]
        )
        streaming, self._last, self._analyser = self._last is not None, None, None
        if not old:
            return ""
        sizes = f"from {old[1]}x{old[0]} to {shape[1]}x{shape[0]}"
        if abs(math.log(old[0] * shape[1] / (old[1] * shape[0]))) < _SAME_ASPECT:
            return f"The frame size changed {sizes}; slip detection restarts." if streaming else ""
        self.reference.set(None)
        self._health = HealthMonitor()
        return (
            f"The frame size changed {sizes}, so the reference no longer fits. "
            "Leave the gel untouched for a moment to get a new one."
        )


def _checked(rgb: Array, what: str) -> Array:
    if not isinstance(rgb, np.ndarray) or rgb.dtype != np.uint8 or rgb.shape[2:] != (3,):
        seen = f"{rgb.dtype} {rgb.shape}" if isinstance(rgb, np.ndarray) else type(rgb).__name__
        raise TactileError(f"The {what} is {seen}, but must be a uint8 HxWx3 RGB array.")
    check_size(rgb.shape[1], rgb.shape[0])
    return np.ascontiguousarray(rgb)
