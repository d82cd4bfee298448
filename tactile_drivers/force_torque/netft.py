"""ATI Net F/T: raw data transfer over UDP, scaled by what the box's web page says."""

import select
import socket
import struct
import time
from contextlib import suppress
from dataclasses import dataclass
from http.client import HTTPException
from xml.etree import ElementTree

from tactile_core.errors import TactileError
from tactile_drivers.force_torque.samples import ForceTorqueSource, Sample
from tactile_drivers.web import open_direct

START, STOP = (struct.pack(">HHI", 0x1234, command, 0) for command in (2, 0))
RECORD = struct.Struct(">3I6i")
_LBF_N, _KGF_N = 4.4482216152605, 9.80665
_NEWTONS = {"n": 1.0, "kn": 1e3, "lbf": _LBF_N, "klbf": 1e3 * _LBF_N, "kgf": _KGF_N}
_NEWTON_METRES = {
    "nm": 1.0,
    "nmm": 1e-3,
    "knm": 1e3,
    "lbfin": _LBF_N * 0.0254,
    "lbfft": _LBF_N * 0.3048,
}
_NEWTON_METRES |= dict.fromkeys(("kgfcm", "kgcm"), _KGF_N / 100)
_SATURATED_BIT = 1 << 17
_GOOD_STATUS = (0, 0x80010000)  # the second is only a latched threshold of the user's own
_TIMEOUT_S, _STARTS = 0.1, 10
_MAX_BURST = 256


@dataclass(frozen=True)
class Settings:
    """From the box's netftapi2.xml."""

    newtons_per_count: float
    newton_metres_per_count: float
    rate_hz: float

    @classmethod
    def parse(cls, page: bytes) -> "Settings":
        """Refuses to guess a scale or a unit."""
        try:
            values = {
                tag.tag: (tag.text or "").strip() for tag in ElementTree.fromstring(page).iter()
            }
            force, torque = (values[tag].lower().replace("-", "") for tag in ("scfgfu", "scfgtu"))
            counts = float(values["cfgcpf"]), float(values["cfgcpt"]), float(values["comrdtrate"])
            if not all(0 < count < 1e12 for count in counts):
                raise ValueError(counts)
            settings = cls(
                _NEWTONS[force] / counts[0], _NEWTON_METRES[torque] / counts[1], counts[2]
            )
        except (ElementTree.ParseError, LookupError, ValueError) as error:
            raise TactileError(
                f"netftapi2.xml has no usable scale or unit ({error}). Is this a Net F/T?"
            ) from None
        if values.get("comrdte", "").lower() in ("disabled", "0"):
            raise TactileError("RDT is off in the Net F/T. Enable it on its Communications page.")
        return settings


class NetFtSource(ForceTorqueSource):
    """Reads the scale again on each `open`, since someone may have changed it."""

    def __init__(self, host: str, udp_port: int, http_port: int, max_rate_hz: float) -> None:
        if not host:
            raise TactileError("Set `host` to the Net F/T's address. There is no default.")
        super().__init__(host, max_rate_hz)
        self._ports = udp_port, http_port
        self._socket: socket.socket | None = None

    def open(self) -> None:
        url = f"http://{self.name}:{self._ports[1]}/netftapi2.xml"
        try:
            with open_direct(url) as page:
                self.begin(Settings.parse(page.read(1 << 20)))
        except (OSError, HTTPException) as error:
            raise TactileError(
                f"Cannot read {url} ({error}). Check `host` and the cable."
            ) from None
        self._socket = link = socket.socket(type=socket.SOCK_DGRAM)
        link.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 20)
        link.connect((self.name, self._ports[0]))
        link.setblocking(False)
        for _ in range(_STARTS):  # nothing acknowledges it
            link.send(START)
            if select.select([link], [], [], _TIMEOUT_S)[0]:
                return
        raise TactileError(
            f"{self.name} sends no data. Check that UDP port {self._ports[0]} is open."
        )

    def begin(self, settings: Settings) -> None:
        """Expect a new stream of this scale and rate."""
        self._settings, self._good_s = settings, time.monotonic()
        self._last: tuple[int, int] | None = None
        self.expect_rate(settings.rate_hz)

    def read(self) -> list[Sample] | None:
        datagrams: list[bytes] = []
        if self._socket and select.select([self._socket], [], [], _TIMEOUT_S)[0]:
            with suppress(BlockingIOError):
                while len(datagrams) < _MAX_BURST:
                    datagrams.append(self._socket.recv(2048))
        return self.samples(datagrams)

    def samples(self, datagrams: list[bytes]) -> list[Sample] | None:
        """The new and sound readings in a burst."""
        now_s, records = time.monotonic(), list[tuple[int, ...]]()
        for datagram in datagrams:
            if len(datagram) % RECORD.size or not datagram:
                self.faults["corrupt"] += 1
            else:
                records += RECORD.iter_unpack(datagram)
        fresh = [record for record in records if self._is_new(*record[:2])]
        if fresh:
            self._good_s = now_s
        elif now_s - self._good_s > 0.5:
            raise TactileError(
                f"{self.name} has stalled. Check its cable, and that no one else reads it."
            )
        force, torque = self._settings.newtons_per_count, self._settings.newton_metres_per_count
        samples = []
        for behind, (_, _, status, *counts) in zip(
            range(len(fresh) - 1, -1, -1), fresh, strict=True
        ):
            if status in _GOOD_STATUS:
                wrench = (*(n * force for n in counts[:3]), *(n * torque for n in counts[3:]))
                samples.append(Sample(now_s - behind / self._settings.rate_hz, wrench))
            else:
                self.faults["saturated" if status & _SATURATED_BIT else "faulty"] += 1
        return self.thinned(samples)

    def _is_new(self, sent: int, sampled: int) -> bool:
        if self._last is not None:
            step = (sent - self._last[0]) % 2**32
            if step == 0 or step >= 2**31:
                self.faults["reordered"] += 1
                return False
            self.faults["lost"] += step - 1
        frozen = self._last is not None and sampled == self._last[1]
        self.faults["frozen"] += frozen
        self._last = sent, sampled
        return not frozen

    def close(self) -> None:
        link, self._socket = self._socket, None
        if link is not None:
            with link, suppress(OSError):
                link.send(STOP)
