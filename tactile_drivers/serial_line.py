"""Serial ports."""

import serial

from tactile_core.errors import TactileError


def serial_line(port: str, baud: int, timeout_s: float) -> serial.Serial:
    """Not yet open."""
    if not port:
        raise TactileError("Set `port` to the sensor's serial device. There is no default.")
    line = serial.Serial(None, baud, timeout=timeout_s, write_timeout=1, exclusive=True)
    line.port = port
    return line


def open_line(line: serial.Serial) -> None:
    """Open it, or say why not."""
    try:
        line.open()
    except serial.SerialException as error:
        raise TactileError(
            f"Cannot open {line.port} ({error}). Check `port`, and join the group `dialout`."
        ) from None
