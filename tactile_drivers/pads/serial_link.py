"""Readings over a serial line: plain lines of numbers, or a list from MicroPython's raw prompt."""

import re
import time
from typing import NamedTuple

import numpy as np

from tactile_core.arrays import Array
from tactile_core.errors import TactileError
from tactile_core.pads import PadProfile
from tactile_drivers.serial_line import open_line, serial_line

_NUMBER = re.compile(rb"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")
_BYTES_PER_CHANNEL = 32
_SILENT_AFTER_S = 2.0
_PROMPT = b"raw REPL; CTRL-B to exit\r\n>"


class PadReading(NamedTuple):
    captured_s: float
    values: Array  # of one array, or feet x channels from a file
    acceleration: Array | None = None


def parse_line(line: bytes, channels: int) -> Array:
    """Numbers between commas, semicolons or spaces, perhaps in brackets. Nothing is evaluated."""
    text = line.strip()
    text = text[1:-1] if text[:1] + text[-1:] in (b"[]", b"()") else text.rstrip(b",;")
    words = re.split(rb"\s*[,;]\s*|\s+", text.strip())
    if len(words) == channels and all(map(_NUMBER.fullmatch, words)):
        values = np.array([float(word) for word in words])
        if np.abs(values).max() < 1e30:
            return values
    raise TactileError(f"A line is not {channels} numbers: {line[:60]!r}.")


class SerialPads:
    """A garbled line is left out, and kept as `garbled` for the diagnostics."""

    def __init__(self, port: str, profile: PadProfile, rate_hz: float) -> None:
        self.name, self._profile, self._period_s = port, profile, 1 / rate_hz
        self._line = serial_line(port, profile.baud, _SILENT_AFTER_S)
        self._longest = _BYTES_PER_CHANNEL * profile.channels + 400
        self.garbled, self._asked_s = "", 0.0

    def open(self) -> None:
        open_line(self._line)
        if self._profile.link == "lines":
            self._line.read_until(b"\n", self._longest)  # it began before we listened
            return
        # Stop any program, and take the prompt that does not echo.
        self._line.write(b"\r\x03\x03\r\x01")
        if not self._line.read_until(_PROMPT, 1 << 16).endswith(_PROMPT):
            raise TactileError(
                f"{self.name} shows no MicroPython prompt. Check `port` and `pad_profile`."
            )

    def read(self) -> PadReading | None:
        line = (
            self._ask()
            if self._profile.link == "micropython"
            else self._line.read_until(b"\n", self._longest)
        )
        # The end of a number may be missing.
        if not line.endswith(b"\n") and len(line) < self._longest:
            raise TactileError(
                f"{self.name} sends no whole lines. Check its cable and its program."
            )
        try:
            return PadReading(time.monotonic(), parse_line(line, self._profile.channels))
        except TactileError as error:
            self.garbled = str(error) if line.strip() else self.garbled
            return None

    def _ask(self) -> bytes:
        time.sleep(max(self._asked_s + self._period_s - time.monotonic(), 0))
        self._asked_s = time.monotonic()
        self._line.write(self._profile.command.encode() + b"\x04")
        # The answer is OK, the output, Ctrl-D, any traceback, Ctrl-D and the prompt.
        answer = re.fullmatch(
            rb"OK(.*)\x04(.*)\x04>", self._line.read_until(b"\x04>", self._longest), re.DOTALL
        )
        if not answer:
            raise TactileError(f"{self.name} did not answer `{self._profile.command}`.")
        if answer[2].strip():
            cause = answer[2].strip().splitlines()[-1].decode(errors="replace")
            raise TactileError(
                f"`{self._profile.command}` failed on {self.name}: {cause}. Put its program on "
                "the board as main.py."
            )
        return answer[1]

    def close(self) -> None:
        self._line.close()
