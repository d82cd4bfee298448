"""Simulated feet behind the topics of real ones."""

from dataclasses import dataclass
from typing import Any

from tf2_msgs.msg import TFMessage

from tactile_core.messages import header, transform_message
from tactile_core.node import TactileNode
from tactile_core.pads import PadProfile
from tactile_core.parameters import parameter
from tactile_drivers.pads.node import FEET, PadKind, array_publishers, reading_messages
from tactile_drivers.pads.serial_link import PadReading
from tactile_sim.feet import LIFTED_READINGS, RATE_HZ, SwayingBiped


@dataclass(frozen=True)
class SimulatedFeetParameters(PadKind):
    seed: int = parameter(0, "Draws the pads and the sway.", limits=(0, 2**31))
    speed: float = parameter(1.0, "Times real time.", limits=(0.1, 50))


class SimulatedFeet(TactileNode[SimulatedFeetParameters]):
    """Publishes `left/taxels`, `right/taxels` and `imu`. The first 130 readings are unloaded."""

    parameters_type = SimulatedFeetParameters

    def __init__(self, name: str = "simulated_feet", **options: Any) -> None:
        super().__init__(name, **options)
        self._profile = PadProfile.load(self.params.pad_profile)
        self._biped, self.count = SwayingBiped(self._profile, self.params.seed), 0
        self._outputs, self._began_s = array_publishers(self, FEET), self.now_s()
        self.publisher(TFMessage, "/tf_static", latched=True).publish(self._frames())
        self.every(1 / (RATE_HZ * self.params.speed), self._tick)

    def _frames(self) -> TFMessage:
        places_m = {"left_pads": (0, 0.04, 0), "right_pads": (0, -0.04, 0), "imu": (0, 0, 0.15)}
        return TFMessage(
            transforms=[
                transform_message(header(0, "base_link"), name, at_m, (0, 0, 0, 1))
                for name, at_m in places_m.items()
            ]
        )

    def _tick(self) -> None:
        if not (self.count or self._outputs["left/taxels"].get_subscription_count()):
            return
        stance = self._biped.step(self.count < LIFTED_READINGS)
        self.count += 1
        stamp = header(self._began_s + self.count / RATE_HZ, "")
        for topic, message in reading_messages(
            self._profile, FEET, PadReading(0, stance.values, stance.acceleration), stamp
        ).items():
            self._outputs[topic].publish(message)
