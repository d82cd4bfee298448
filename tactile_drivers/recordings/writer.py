"""Writing rosbag2 bags that carry their own message definitions."""

from pathlib import Path
from types import TracebackType
from typing import Any, Self

from rclpy.serialization import serialize_message
from rosbags.interfaces import (
    Connection,
    Qos,
    QosDurability,
    QosHistory,
    QosLiveliness,
    QosReliability,
    QosTime,
)
from rosbags.rosbag2 import StoragePlugin, Writer

from tactile_core.errors import TactileError
from tactile_drivers.recordings.bags import register_type, typestore

_NEVER = QosTime(9223372036, 854775807)
_LATCHED = Qos(
    QosHistory.KEEP_LAST,
    100,
    QosReliability.RELIABLE,
    QosDurability.TRANSIENT_LOCAL,
    _NEVER,
    _NEVER,
    QosLiveliness.AUTOMATIC,
    _NEVER,
    False,
)


class BagWriter:
    """A new MCAP bag. It never replaces one, and is valid however its `with` block ends."""

    def __init__(self, path: Path) -> None:
        if path.exists():
            raise TactileError(f"{path} already exists. Choose another name, or remove it.")
        self._writer = Writer(path, version=8, storage_plugin=StoragePlugin.MCAP)
        try:
            self._writer.open()
        except OSError as error:
            raise TactileError(f"Cannot create {path} ({error}). Choose another place.") from None
        self._connections: dict[str, Connection] = {}

    def declare(self, topic: str, kind: str, latched: bool = False) -> None:
        """Add a topic of a type such as `sensor_msgs/msg/Image`."""
        register_type(kind)
        self._connections[topic] = self._writer.add_connection(
            topic,
            kind,
            typestore=typestore(False),
            offered_qos_profiles=[_LATCHED] if latched else [],
        )

    def write_raw(self, topic: str, time_ns: int, data: bytes) -> None:
        """Add a serialised message to a declared topic."""
        self._writer.write(self._connections[topic], max(time_ns, 0), data)

    def write(self, topic: str, time_ns: int, message: Any) -> None:
        """Add an rclpy message."""
        if topic not in self._connections:
            package = type(message).__module__.partition(".")[0]
            self.declare(topic, f"{package}/msg/{type(message).__name__}")
        self.write_raw(topic, time_ns, serialize_message(message))

    def flush(self) -> None:
        """Hand all that was written to the system, so that it outlives a killed process."""
        storage: Any = self._writer.storage  # rosbags itself waits for a megabyte
        if storage.chunk.msgs:
            storage.close_chunk()
        storage.bio.flush()

    def close(self) -> None:
        """Write the index and the metadata."""
        self._writer.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: type[BaseException] | BaseException | TracebackType | None) -> None:
        self.close()
