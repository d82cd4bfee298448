"""Robotiq FT 300 and Bota sensors: fixed-size frames with a CRC, over a serial line."""

import math
import struct
import time
from collections.abc import Callable
from functools import partial
from typing import ClassVar

from tactile_core.errors import TactileError
from tactile_drivers.force_torque.samples import ForceTorqueSource, Sample
from tactile_drivers.serial_line import open_line, serial_line

_SILENT_AFTER_S = 0.5


def _table(polynomial: int) -> list[int]:
    entries = list(range(256))
    for _ in range(8):
        entries = [entry >> 1 ^ (polynomial if entry & 1 else 0) for entry in entries]
    return entries


def _crc(table: list[int], final: int, data: bytes) -> bytes:
    value = 0xFFFF
    for byte in data:
        value = value >> 8 ^ table[(value ^ byte) & 0xFF]
    return (value ^ final).to_bytes(2, "little")


crc_modbus = partial(_crc, _table(0xA001), 0)
crc_x25 = partial(_crc, _table(0x8408), 0xFFFF)


class Framer:
    """Cuts a byte stream into frames that start with `sync` and pass `is_valid`."""

    def __init__(self, sync: bytes, size: int, is_valid: Callable[[bytes], bool]) -> None:
        self._sync, self._size, self._is_valid = sync, size, is_valid
        self._buffer = b""
        self._in_step = False

    def feed(self, data: bytes) -> tuple[list[bytes], int]:
        """The frames that these bytes complete, and how often the stream broke."""
        buffer, at, frames, breaks = self._buffer + data, 0, [], 0
        while len(buffer) - at >= self._size:
            frame = buffer[at : at + self._size]
            good = frame.startswith(self._sync) and self._is_valid(frame)
            breaks += self._in_step and not good
            self._in_step = good
            # The sync bytes also occur in data, so after a bad frame every byte may start one.
            at += self._size if good else 1
            frames += [frame] * good
        self._buffer = buffer[at:]
        return frames, breaks


class SerialSource(ForceTorqueSource):
    """The part of a serial sensor that its protocol does not change."""

    baud: ClassVar[int]

    def __init__(self, port: str, rate_hz: float, max_rate_hz: float) -> None:
        super().__init__(port, max_rate_hz)
        self.rate_hz = rate_hz
        self.line = serial_line(port, self.baud, 0.08)

    def begin(self) -> Framer:
        """Start the sensor's stream."""
        raise NotImplementedError

    def wrench(self, frame: bytes) -> tuple[float, ...] | str:
        """A valid frame's wrench, or the name of the fault for which it is withheld."""
        raise NotImplementedError

    def open(self) -> None:
        open_line(self.line)
        self._framer = self.begin()
        self.expect_rate(self.rate_hz)
        self._framed_s = time.monotonic()

    def read(self) -> list[Sample] | None:
        frames, breaks = self._framer.feed(self.line.read(self.line.in_waiting or 1))
        now_s, samples = time.monotonic(), []
        self.faults["corrupt"] += breaks
        if frames:
            self._framed_s = now_s
        elif now_s - self._framed_s > _SILENT_AFTER_S:
            raise TactileError(
                f"{self.name} sends no valid frames. Check its power, cable and `source`."
            )
        # A USB adapter delivers in bursts: the earlier frames of one are older.
        for behind, frame in zip(range(len(frames) - 1, -1, -1), frames, strict=True):
            if isinstance(wrench := self.wrench(frame), str):
                self.faults[wrench] += 1
            else:
                samples.append(Sample(now_s - behind / self.rate_hz, wrench))
        return self.thinned(samples) if frames else []

    def close(self) -> None:
        self.line.close()


class RobotiqSource(SerialSource):
    """FT 300 and FT 300-S. Frames have no status, so saturation is judged by the rated range."""

    baud = 19200
    START = bytes.fromhex("09 10 01 9A 00 01 02 02 00 CD CA")
    _RANGE = (300.0,) * 3 + (30.0,) * 3

    def __init__(self, port: str, max_rate_hz: float) -> None:
        super().__init__(port, 100.0, max_rate_hz)

    def begin(self) -> Framer:
        for _ in range(10):  # it may be streaming already, and takes commands only when quiet
            self.line.write(b"\xff" * 50)
            self.line.reset_input_buffer()
            if not self.line.read(4096):
                break
        self.line.write(self.START)
        return Framer(b"\x20\x4e", 16, lambda frame: crc_modbus(frame[:14]) == frame[14:])

    def wrench(self, frame: bytes) -> tuple[float, ...] | str:
        counts = struct.unpack_from("<6h", frame, 2)
        wrench = (*(n / 100 for n in counts[:3]), *(n / 1000 for n in counts[3:]))
        within = all(abs(value) < limit for value, limit in zip(wrench, self._RANGE, strict=True))
        return wrench if within else "saturated"


class BotaSource(SerialSource):
    """Rokubi and SensONE with the serial interface."""

    baud = 460800
    _SINC_HZ = 51200

    def __init__(self, port: str, rate_hz: float, max_rate_hz: float) -> None:
        self._sinc_length = round(self._SINC_HZ / rate_hz)
        super().__init__(port, self._SINC_HZ / self._sinc_length, max_rate_hz)

    def begin(self) -> Framer:
        # A sensor that was just powered listens only after its banner.
        if not any(self._command("C") for _ in range(6)):
            raise TactileError(
                f"{self.name} does not answer as a Bota sensor. Check its power and `source`."
            )
        for command in ("c,0,1,0,4", f"f,{self._sinc_length},0,0,1", "R"):
            if not self._command(command):
                raise TactileError(f"{self.name} refused the command '{command}'. Check `rate_hz`.")
        return Framer(b"\xaa", 37, lambda frame: crc_x25(frame[1:35]) == frame[35:])

    def _command(self, text: str) -> bool:
        self.line.reset_input_buffer()
        self.line.write(text.encode())
        reply, deadline_s, heard = f"r,0,{text[0]},0".encode(), time.monotonic() + 1, b""
        while reply not in heard and time.monotonic() < deadline_s:
            heard = heard[-8:] + self.line.read_until(reply, 4096)
        return reply in heard

    def wrench(self, frame: bytes) -> tuple[float, ...] | str:
        status, *wrench = struct.unpack_from("<H6f", frame, 1)
        if status & 2:
            return "saturated"
        # Bit 0 says only that the sensor was late. Bits 2 and 3: invalid, and raw gauge values.
        return "faulty" if status & 12 or not math.isfinite(sum(wrench)) else tuple(wrench)
