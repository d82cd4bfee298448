"""A DIGIT through its makers' library, which is licensed for non-commercial use only."""

from importlib.util import find_spec

from tactile_core.errors import TactileError
from tactile_core.profiles import SensorProfile
from tactile_drivers.gel.discovery import Camera
from tactile_drivers.gel.uvc import UvcSource


class DigitSource(UvcSource):
    """Connects and sets the mode with digit-interface, then reads the capture that it opened."""

    def __init__(
        self, profile: SensorProfile, serial: str = "", device: str = "", led_level: int = 15
    ) -> None:
        if find_spec("digit_interface") is None:
            raise TactileError(
                "source:=digit needs digit-interface (CC BY-NC 4.0). Install the `digit` extra, "
                "or use source:=uvc, which drives a DIGIT without it."
            )
        super().__init__(profile, serial, device, led_level)

    def _connect(self, camera: Camera) -> None:
        from digit_interface import Digit

        digit = Digit(camera.serial)
        digit.dev_name = camera.path  # its own look-up may pick the metadata node
        try:
            digit.connect()
        except Exception:  # it raises nothing narrower
            raise TactileError(
                f"Cannot open {camera.path}. Close other programs that use it."
            ) from None
        finally:
            # Its `get_frame` hides the capture time, and its setters check nothing.
            self._capture = getattr(digit, "_Digit__dev", None)
        width, height = (round(side) for side in self._profile.capture_px)
        digit.set_resolution({"resolution": {"width": width, "height": height}})
        digit.set_fps(round(self._profile.capture_fps))
        # Its `set_intensity` turns every level into 0 on firmware before 2.00.
        self._light(camera)
