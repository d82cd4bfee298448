"""A GelSight R1.5, or any camera that serves multipart JPEG over HTTP."""

import time
from http.client import HTTPException, parse_headers
from io import BufferedIOBase
from typing import Any
from urllib.parse import urlsplit

from tactile_core.errors import TactileError
from tactile_core.profiles import SensorProfile
from tactile_drivers.gel.frames import Darkroom, Frame
from tactile_drivers.pacing import DeviceClock
from tactile_drivers.web import open_direct

MAX_PART_BYTES = 32 << 20


def read_part(stream: BufferedIOBase) -> tuple[bytes, float | None]:
    """The next JPEG of a multipart stream, and the sender's time for it if it gives one."""
    for _ in range(16):
        line = stream.readline(256)
        if not line:
            raise ConnectionError("the stream ended")
        if line.startswith(b"--"):
            break
    else:
        raise ConnectionError("no part boundary")
    try:
        headers = parse_headers(stream)
        length = int(headers.get("Content-Length", ""))
        sent_s = float(headers["X-Timestamp"]) if "X-Timestamp" in headers else None
    except (HTTPException, ValueError):
        raise ConnectionError("a part has no usable Content-Length or X-Timestamp") from None
    if not 0 < length <= MAX_PART_BYTES:
        raise ConnectionError(f"a part claims {length} bytes; the limit is {MAX_PART_BYTES}")
    return stream.read(length), sent_s


class MjpegSource:
    """Stamps frames by the sender's clock, so that network jitter does not look like motion."""

    def __init__(self, profile: SensorProfile, url: str) -> None:
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.username:
            raise TactileError(
                "Set `url` to the sensor's stream, without a password, as in "
                "url:='http://gsr15001.local:8080/?action=stream'."
            )
        self.name = url
        self.darkroom = Darkroom(profile)
        self._stream: Any = None
        self._clock = DeviceClock()

    def open(self) -> None:
        try:
            self._stream = open_direct(self.name)
        except (OSError, HTTPException) as error:
            raise TactileError(
                f"Cannot reach {self.name} ({error}). Check `url`, and that the sensor is on."
            ) from None
        if self._stream.headers.get_content_maintype() != "multipart":
            raise TactileError(
                f"{self.name} is not an MJPEG stream. Does it end in ?action=stream?"
            )
        self.darkroom.restart()

    def read(self) -> Frame | None:
        jpeg, sent_s = read_part(self._stream)
        now_s = time.monotonic()
        captured_s = now_s if sent_s is None else self._clock.local(sent_s, now_s)
        return self.darkroom.from_jpeg(jpeg, captured_s)

    def close(self) -> None:
        if self._stream is not None:
            self._stream.close()
            self._stream = None
