"""Touch, contacts and slip from a stream of gel frames."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from tactile_core.arrays import Array
from tactile_core.errors import TactileError
from tactile_core.images import check_size, resized
from tactile_core.models import Model, sigmoid
from tactile_core.parameters import Parameters, parameter
from tactile_core.profiles import SensorProfile
from tactile_core.tearing import TearDetector
from tactile_perception.touch.contact import ContactFinder, Evidence
from tactile_perception.touch.ellipses import contact_ellipses
from tactile_perception.touch.motion import MotionTracker, has_dots
from tactile_perception.touch.reference import Reference
from tactile_perception.touch.results import Slip, TactileResult, Touch
from tactile_perception.touch.slip import SlipDetector
from tactile_perception.touch.slip_window import SlipLimits
from tactile_perception.touch.views import COARSE_PX, FINE_PX, landscape

WEIGHTS_DIR = Path(__file__).parent / "weights"
_SAME_ASPECT = 0.03


@dataclass(frozen=True)
class TactileSettings(Parameters):
    touch_on: float = parameter(0.5, "Probability above which touch begins.", limits=(0, 1))
    touch_off: float = parameter(
        0.2, "Probability below which touch ends. Near `touch_on`, it chatters.", limits=(0, 1)
    )
    slip_on: float = parameter(
        0.5, "Probability above which slip begins; it ends at half of this.", limits=(0, 1)
    )
    min_slip_m: float = parameter(
        1.5e-4,
        "On a dotted gel, less sliding than this within 0.8 s is never slip.",
        unit="m",
        limits=(0, 0.01),
    )
    max_gap_s: float = parameter(
        0.5, "A longer gap between frames restarts slip detection.", unit="s", limits=(0.01, 10)
    )
    touch_model: str = parameter("", "A file from `tactile train touch`, instead of the shipped.")
    slip_model: str = parameter("", "A file from `tactile train slip`, instead of the shipped.")
    providers: tuple[str, ...] = parameter(
        ("CPUExecutionProvider",),
        "ONNX Runtime's providers by preference, such as CUDAExecutionProvider.",
        item=str,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.touch_off > self.touch_on:
            raise TactileError(f"'touch_off' must not exceed 'touch_on' ({self.touch_on:g}).")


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
        if reference is not None:
            self._fit_to(_checked(reference, "reference").shape)
            self.reference.set(landscape(reference, FINE_PX))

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
        coarse = resized(fine, COARSE_PX)
        evidence = self._finder.find(coarse, self.reference.coarse)
        probability = sigmoid(evidence.touch_logit)
        held = last is not None and last.touch.touching
        touching = probability > (self.settings.touch_off if held else self.settings.touch_on)
        touch = Touch(touching, probability, self.reference.coarse is not None)
        on_touch(touch)
        if touching:
            result = self._in_contact(rgb, coarse, evidence, touch, stamp_s, last if held else None)
        else:
            result, self.slip_detector = TactileResult(stamp_s, touch, Slip(), ()), None

        generation = self.reference.generation
        self.reference.observe(fine, evidence.touch_logit, touching, stamp_s, self._judge_alone)
        if self.reference.generation != generation:
            self.slip_detector = None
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
        reference, markers = self.reference.coarse, self.profile.markers
        dotted = markers == "true" or (
            markers == "auto" and has_dots(coarse if reference is None else reference)
        )
        scale = (
            m_per_px * max(height, width) / COARSE_PX[0],
            m_per_px * min(height, width) / COARSE_PX[1],
        )
        tracker = MotionTracker(scale, dotted, reference)
        limits = SlipLimits(self.profile.shear_limit_m, self.settings.min_slip_m)
        return SlipDetector(
            self._slip_model, tracker, limits, self.settings.slip_on, height > width
        )

    def _judge_alone(self, coarse: Array) -> float:
        return self._finder.find(coarse, None).touch_logit

    def _fit_to(self, shape: tuple[int, ...]) -> str:
        """Adapt to a frame size. The reference stays if the view is the same."""
        old, self._shape = self._shape, shape
        self._finder = ContactFinder(
            self._models[0], self._models[1], self.profile, shape[0] > shape[1]
        )
        streaming, self._last = self._last is not None, None
        if not old:
            return ""
        sizes = f"from {old[1]}x{old[0]} to {shape[1]}x{shape[0]}"
        if abs(math.log(old[0] * shape[1] / (old[1] * shape[0]))) < _SAME_ASPECT:
            return f"The frame size changed {sizes}; slip detection restarts." if streaming else ""
        self.reference.set(None)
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
