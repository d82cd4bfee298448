"""The one node behind every force/torque sensor."""

from dataclasses import dataclass
from typing import Any

from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import WrenchStamped

from tactile_core.messages import wrench_message
from tactile_core.parameters import Parameters, parameter
from tactile_drivers.force_torque.netft import NetFtSource
from tactile_drivers.force_torque.samples import Sample
from tactile_drivers.force_torque.serial_sensors import BotaSource, RobotiqSource
from tactile_drivers.force_torque.table import TableSource
from tactile_drivers.node import DriverNode

_ADVICE = {"saturated": "Relieve the sensor.", "faulty": "Check the sensor."}


@dataclass(frozen=True)
class ForceTorqueParameters(Parameters):
    source: str = parameter(
        "netft",
        "`netft` reads `host`, `robotiq` and `bota` read `port`, and `csv` plays `path`.",
        choices=("netft", "robotiq", "bota", "csv"),
    )
    host: str = parameter("", "The Net F/T's address. There is no default.")
    udp_port: int = parameter(49152, "The Net F/T's data port.", limits=(1, 65535))
    http_port: int = parameter(
        80, "The Net F/T's web port, which gives the scale.", limits=(1, 65535)
    )
    port: str = parameter("", "The serial device, best by its /dev/serial/by-id name.")
    path: str = parameter("", "The CSV file to replay.")
    rate_hz: float = parameter(
        0.0,
        "A Bota's rate, 100 if 0; or that of a CSV file without times.",
        unit="Hz",
        limits=(0, 1000),
    )
    max_rate_hz: float = parameter(
        1000.0, "A faster stream is averaged down to this at most.", unit="Hz", limits=(10, 2000)
    )
    frame_id: str = parameter("ft_sensor", "The sensor's own frame.")


class ForceTorqueDriver(DriverNode[ForceTorqueParameters]):
    """Publishes `wrench_raw` in N and N m. Corrupt and saturated samples are withheld."""

    parameters_type = ForceTorqueParameters
    sends_much = False

    def __init__(self, name: str = "force_torque", **options: Any) -> None:
        super().__init__(name, **options)
        self._source, self._faults = self._make_source(), dict[str, int]()
        self._wrenches = self.publisher(WrenchStamped, "wrench_raw")
        self.start(self._source, keep=64, wait_for=[self._wrenches] * (self.params.source == "csv"))

    def _make_source(self) -> NetFtSource | RobotiqSource | BotaSource | TableSource:
        params = self.params
        if params.source == "netft":
            return NetFtSource(params.host, params.udp_port, params.http_port, params.max_rate_hz)
        if params.source == "robotiq":
            return RobotiqSource(params.port, params.max_rate_hz)
        if params.source == "bota":
            return BotaSource(params.port, params.rate_hz or 100.0, params.max_rate_hz)
        return TableSource(params.path, params.rate_hz, params.max_rate_hz)

    def publish(self, reading: Sample) -> None:
        self._wrenches.publish(
            wrench_message(reading.wrench, self.stamp(reading.captured_s, self.params.frame_id))
        )

    def status(self) -> dict[str, Any]:
        faults, before = dict(self._source.faults), self._faults
        new = [kind for kind, count in faults.items() if count > before.get(kind, 0)]
        advice = " ".join(
            f"Samples are {kind}. {_ADVICE.get(kind, 'Check the link.')}" for kind in new
        )
        self.problem("samples", advice, DiagnosticStatus.WARN)
        self._faults = faults
        return super().status() | faults
