"""What a user can set on `TactileProcessor`."""

from dataclasses import dataclass

from tactile_core.calibrations import FOLDER_HELP
from tactile_core.errors import TactileError
from tactile_core.models import RunsModels
from tactile_core.parameters import parameter


@dataclass(frozen=True)
class TactileSettings(RunsModels):
    touch_on: float = parameter(0.5, "Probability above which touch begins.", limits=(0, 1))
    touch_off: float = parameter(
        0.2, "Probability below which touch ends. Near `touch_on`, it chatters.", limits=(0, 1)
    )
    slip_on: float = parameter(
        0.5, "Probability above which slip begins; it ends at half of this.", limits=(0, 1)
    )
    min_slip_m: float = parameter(
        2.5e-4,
        "On a dotted gel, less sliding than this within 0.8 s is never slip.",
        unit="m",
        limits=(0, 0.01),
    )
    max_gap_s: float = parameter(
        0.5, "A longer gap between frames restarts slip detection.", unit="s", limits=(0.01, 10)
    )
    shear: bool = parameter(False, "Track the gel's dots, for the shear field.")
    serial: str = parameter("", "Whose calibrations to load, for gel shape and force.")
    calibration_dir: str = parameter("", FOLDER_HELP)
    touch_model: str = parameter("", "A file from `tactile train touch`, instead of the shipped.")
    slip_model: str = parameter("", "A file from `tactile train slip`, instead of the shipped.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.touch_off > self.touch_on:
            raise TactileError(f"'touch_off' must not exceed 'touch_on' ({self.touch_on:g}).")
