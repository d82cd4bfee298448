"""The nodes behind pad arrays: one on a serial line, or several from one file."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import Vector3
from sensor_msgs.msg import Imu
from tactile_manipulation.msg import Taxels

from tactile_core.errors import TactileError
from tactile_core.messages import copied_header, filled
from tactile_core.node import TactileNode
from tactile_core.pads import PadProfile
from tactile_core.parameters import Parameters, parameter
from tactile_drivers.node import DriverNode
from tactile_drivers.pads.serial_link import PadReading, SerialPads
from tactile_drivers.pads.table import TablePads

FEET = ("left", "right")


@dataclass(frozen=True)
class PadKind(Parameters):
    pad_profile: str = parameter("presstip", "`presstip`, `lines`, or a profile's file.")


@dataclass(frozen=True)
class PadDriverParameters(PadKind):
    port: str = parameter("", "The serial device, best by its /dev/serial/by-id name.")
    rate_hz: float = parameter(
        8.0,
        "How often a MicroPython board is asked. A tilt model needs the rate that it learnt at.",
        unit="Hz",
        limits=(0.6, 1000),
    )
    frame_id: str = parameter("pads", "The array's own frame.")


class PadDriver(DriverNode[PadDriverParameters]):
    """Publishes `taxels`. Garbled lines are withheld, and named in the diagnostics."""

    parameters_type = PadDriverParameters
    sends_much = False

    def __init__(self, name: str = "pad_driver", **options: Any) -> None:
        super().__init__(name, **options)
        self._profile = PadProfile.load(self.params.pad_profile)
        self._source = SerialPads(self.params.port, self._profile, self.params.rate_hz)
        self._taxels = self.publisher(Taxels, "taxels")
        self.start(self._source, keep=64)

    def publish(self, reading: PadReading) -> None:
        stamp = self.stamp(reading.captured_s, self.params.frame_id)
        self._taxels.publish(Taxels(header=stamp, **self._profile.message_fields(reading.values)))

    def status(self) -> dict[str, Any]:
        self.problem("lines", self._source.garbled, DiagnosticStatus.WARN)
        self._source.garbled = ""
        return super().status()


def reading_messages(
    profile: PadProfile, arrays: Sequence[str], reading: PadReading, stamp: Any
) -> dict[str, Any]:
    """`<array>/taxels` for each array, and `imu` if the reading has an acceleration."""
    pairs = zip(arrays, reading.values, strict=True)
    out = {
        f"{name}/taxels": Taxels(
            header=copied_header(stamp, f"{name}_pads"), **profile.message_fields(values)
        )
        for name, values in pairs
    }
    if reading.acceleration is not None:
        out["imu"] = Imu(
            header=copied_header(stamp, "imu"),
            linear_acceleration=filled(Vector3, reading.acceleration),
        )
        # Not measured.
        out["imu"].orientation_covariance[0] = out["imu"].angular_velocity_covariance[0] = -1
    return out


def array_publishers(node: TactileNode[Any], arrays: Sequence[str]) -> dict[str, Any]:
    """For `reading_messages`."""
    return {f"{name}/taxels": node.publisher(Taxels, f"{name}/taxels") for name in arrays} | {
        "imu": node.publisher(Imu, "imu")
    }


@dataclass(frozen=True)
class PadReplayParameters(PadKind):
    path: str = parameter("", "The CSV file to replay.")
    arrays: tuple[str, ...] = parameter(FEET, "The namespace of each array in it.", item=str)


class PadReplay(DriverNode[PadReplayParameters]):
    """Publishes a file's rows as `<array>/taxels`, and its accelerations as `imu`."""

    parameters_type = PadReplayParameters
    sends_much = False

    def __init__(self, name: str = "pad_replay", **options: Any) -> None:
        super().__init__(name, **options)
        self._profile = PadProfile.load(self.params.pad_profile)
        source = TablePads(self.params.path, self._profile.channels)
        if source.log.values.shape[1] != len(self.params.arrays):
            raise TactileError(
                f"{source.name} has {source.log.values.shape[1]} arrays. Name as many in `arrays`."
            )
        self._outputs = array_publishers(self, self.params.arrays)
        self.start(source, keep=64, wait_for=list(self._outputs.values()))

    def publish(self, reading: PadReading) -> None:
        for topic, message in reading_messages(
            self._profile, self.params.arrays, reading, self.stamp(reading.captured_s, "")
        ).items():
            self._outputs[topic].publish(message)
