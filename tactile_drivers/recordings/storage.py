"""One storage file of a bag, read front to back, so that a damaged end loses only the end."""

import bz2
import shutil
import sqlite3
import struct
import tempfile
from collections.abc import Collection, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import BinaryIO

import lz4.frame
import zstandard
from mcap import records
from mcap.stream_reader import StreamReader

MAX_RECORD_BYTES = 1 << 30
_ROS1_MAGIC = b"#ROSBAG V2.0\n"
_ROS1_MESSAGE, _ROS1_BAG_HEADER, _ROS1_CHUNK, _ROS1_CONNECTION = b"\2", b"\3", b"\5", b"\7"


@dataclass(frozen=True)
class Topic:
    """A topic as a bag declares it."""

    name: str
    type: str  # in ROS 2 spelling
    ros1: bool = False


# A topic alone declares it; with a receive time in ns and serialised bytes it is a message.
Entry = Topic | tuple[Topic, int, bytes]


def ros2_type(name: str) -> str:
    """`pkg/Type` as `pkg/msg/Type`."""
    return name.replace("/", "/msg/") if name.count("/") == 1 else name


def read_file(path: Path, wanted: Collection[str] | None = None) -> Iterator[Entry]:
    """All topics, and the messages of the `wanted` ones. Raises where the damage begins."""
    with ExitStack() as stack:
        cut_short = False
        if path.suffix.lower() == ".zstd":
            plain = Path(stack.enter_context(tempfile.TemporaryDirectory())) / path.stem
            unpacker = zstandard.ZstdDecompressor().decompressobj(read_across_frames=False)
            with path.open("rb") as packed, plain.open("wb") as unpacked:
                while not unpacker.eof and (block := packed.read(1 << 16)):
                    unpacked.write(unpacker.decompress(block))
            path, cut_short = plain, not unpacker.eof
        reader = {".mcap": _read_mcap, ".db3": _read_sqlite, ".bag": _read_ros1}
        for entry in reader.get(path.suffix.lower(), _read_ros1)(path, wanted):
            if isinstance(entry, Topic) or wanted is None or entry[0].name in wanted:
                yield entry
        if cut_short:
            raise EOFError


def _read_mcap(path: Path, wanted: Collection[str] | None) -> Iterator[Entry]:
    types: dict[int, str] = {}
    topics: dict[int, Topic] = {}
    with path.open("rb") as stream:
        reader = StreamReader(stream, validate_crcs=True, record_size_limit=MAX_RECORD_BYTES)
        for record in reader.records:
            if isinstance(record, records.Message):
                yield topics[record.channel_id], record.log_time, record.data
            elif isinstance(record, records.Schema):
                types[record.id] = ros2_type(record.name)
            elif isinstance(record, records.Channel):
                ros1 = record.message_encoding == "ros1"
                topics[record.id] = Topic(record.topic, types.get(record.schema_id, ""), ros1)
                yield topics[record.id]


def _read_sqlite(path: Path, wanted: Collection[str] | None) -> Iterator[Entry]:
    with ExitStack() as stack:
        # `immutable` leaves no files beside the bag, but would miss what a crashed recorder left
        # in its log; that is replayed on a copy.
        log, options = Path(f"{path}-wal"), "?immutable=1"
        if log.is_file() and log.stat().st_size:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            shutil.copyfile(log, folder / log.name)
            path, options = Path(shutil.copyfile(path, folder / path.name)), ""
        uri = path.resolve().as_uri() + options
        database = stack.enter_context(
            closing(sqlite3.connect(uri, uri=True, check_same_thread=False))
        )
        database.execute("PRAGMA writable_schema = ON")  # or a cut-off file does not open at all
        rows = database.execute("SELECT id, name, type FROM topics")
        topics = {key: Topic(name, kind) for key, name, kind in rows}
        yield from topics.values()
        keys = ",".join(
            str(k) for k, topic in topics.items() if wanted is None or topic.name in wanted
        )
        query = (
            f"SELECT topic_id, timestamp, data FROM messages WHERE topic_id IN ({keys}) ORDER BY id"
        )
        for key, time_ns, data in database.execute(query) if keys else ():
            yield topics[key], time_ns, data


def _ros1_block(stream: BinaryIO, whole: bool = True) -> bytes:
    """A length and that many bytes."""
    (length,) = struct.unpack("<I", stream.read(4))
    if length > MAX_RECORD_BYTES:
        raise ValueError(f"a record claims {length} bytes")
    block = stream.read(length)
    if whole and len(block) < length:
        raise EOFError
    return block


def _ros1_fields(block: bytes) -> dict[bytes, bytes]:
    stream, fields = BytesIO(block), {}
    while stream.tell() < len(block):
        name, _, value = _ros1_block(stream).partition(b"=")
        fields[name] = value
    return fields


def _ros1_records(stream: BinaryIO, end: int) -> Iterator[tuple[dict[bytes, bytes], bytes]]:
    while stream.tell() < end:
        fields = _ros1_fields(_ros1_block(stream))
        if fields[b"op"] != _ROS1_CHUNK:
            yield fields, _ros1_block(stream)
            continue
        chunk = _ros1_block(stream, whole=False)
        if fields[b"compression"] != b"none":
            bzip = fields[b"compression"] == b"bz2"
            unpacker = bz2.BZ2Decompressor() if bzip else lz4.frame.LZ4FrameDecompressor()
            chunk = unpacker.decompress(chunk, max_length=MAX_RECORD_BYTES)
        yield from _ros1_records(BytesIO(chunk), struct.unpack("<I", fields[b"size"])[0])


def _read_ros1(path: Path, wanted: Collection[str] | None) -> Iterator[Entry]:
    """The libraries start from the index at the end, which is what a truncated bag lacks."""
    topics: dict[bytes, Topic] = {}
    size, index_at = path.stat().st_size, 0
    with path.open("rb") as stream:
        if stream.read(len(_ROS1_MAGIC)) != _ROS1_MAGIC:
            raise ValueError("it is not a ROS 1 bag of version 2.0")
        for fields, data in _ros1_records(stream, size):
            if fields[b"op"] == _ROS1_MESSAGE:
                sec, nanosec = struct.unpack("<II", fields[b"time"])
                yield topics[fields[b"conn"]], sec * 10**9 + nanosec, data
            elif fields[b"op"] == _ROS1_CONNECTION:
                kind = ros2_type(_ros1_fields(data)[b"type"].decode())
                topics[fields[b"conn"]] = Topic(fields[b"topic"].decode(), kind, ros1=True)
                yield topics[fields[b"conn"]]
            elif fields[b"op"] == _ROS1_BAG_HEADER:
                (index_at,) = struct.unpack("<Q", fields[b"index_pos"])
    if not 0 < index_at <= size:
        raise EOFError
