"""Reading ROS 1 and ROS 2 bags, whole or damaged, without ROS."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import yaml
import zstandard
from mcap.reader import SeekingReader
from rosbags.interfaces import Nodetype
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from tactile_core.errors import TactileError
from tactile_core.share import message_file
from tactile_core.transforms import TF_TOPICS, TransformTree
from tactile_drivers.recordings.storage import MAX_RECORD_BYTES, Topic, read_file, ros2_type

_STORAGE_NAME = re.compile(r".*\.(mcap|db3|bag)(\.zstd|\.active)?", re.IGNORECASE)
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"  # no CDR message starts so
_MAX_DISTINCT_LOSSES = 20


class Losses:
    """What could not be read, each cause told once."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()

    def add(self, cause: str) -> None:
        """Count one loss."""
        full = len(self._counts) >= _MAX_DISTINCT_LOSSES and cause not in self._counts
        self._counts["More was lost to other causes." if full else cause] += 1

    @contextmanager
    def counting(self, what: str) -> Iterator[None]:
        """Count an error in the block as a loss, and go on."""
        try:
            yield
        except TactileError as error:
            self.add(f"{what}: {error}")

    def include(self, other: "Losses") -> None:
        """Count another's losses too."""
        for line in other.summary():
            self.add(line)

    def clear(self) -> None:
        """Start counting anew."""
        self._counts.clear()

    def summary(self) -> list[str]:
        """One line per cause."""
        return [cause + (f" ({n} times)" if n > 1 else "") for cause, n in self._counts.items()]


@cache
def typestore(ros1: bool, /) -> Typestore:
    """The standard message definitions."""
    store = get_typestore(Stores.ROS1_NOETIC if ros1 else Stores.ROS2_JAZZY)
    for name in {"tf2_msgs/msg/TFMessage", "tf/msg/tfMessage"} - set(store.fielddefs):
        store.register(get_types_from_msg("geometry_msgs/TransformStamped[] transforms", name))
    return store


def register_type(kind: str) -> None:
    """Make an installed message type, and those it contains, known to the bag library."""
    if kind in typestore(False).fielddefs:
        return
    definitions = get_types_from_msg(message_file(kind).read_text(), kind)
    for _, (node, detail) in definitions[kind][1]:
        inner: Any = detail[0] if node in (Nodetype.ARRAY, Nodetype.SEQUENCE) else (node, detail)
        if inner[0] == Nodetype.NAME:
            register_type(inner[1])
    typestore(False).register(definitions)


@dataclass(frozen=True)
class Record:
    """One message, still serialised."""

    topic: Topic
    time_ns: int  # when it was recorded
    data: bytes

    def decode(self) -> Any:
        """The message, with the fields of its ROS type."""
        store = typestore(self.topic.ros1)
        deserialise = store.deserialize_ros1 if self.topic.ros1 else store.deserialize_cdr
        try:
            if self.topic.type not in store.fielddefs:
                register_type(self.topic.type)
            data = self.data
            if not self.topic.ros1 and data.startswith(_ZSTD_MAGIC):
                data = zstandard.ZstdDecompressor().stream_reader(data).read(MAX_RECORD_BYTES)
            return deserialise(data, self.topic.type)
        except Exception:  # generated parsers fail in many ways
            raise TactileError(f"A message is not a valid {self.topic.type}.") from None


def in_natural_order(paths: Iterable[Path]) -> list[Path]:
    """Sorted so that frame_2 comes before frame_10."""

    def key(path: Path) -> list[Any]:
        parts = re.split(r"(\d+)", path.stem.lower())
        return [int(part) if index % 2 else part for index, part in enumerate(parts)]

    if (paths := list(paths)) and all(re.fullmatch(r"\d+\.\d+", path.stem) for path in paths):
        return sorted(paths, key=lambda path: float(path.stem))  # named by their times
    return sorted(paths, key=key)


def storage_files(path: Path) -> list[Path]:
    """The files of the bag at `path`, in order; none if it is no bag."""
    folder = path.parent if path.name == "metadata.yaml" else path
    found = {p for p in (folder.iterdir() if folder.is_dir() else [path]) if p.is_file()}
    found = {p for p in found if _STORAGE_NAME.fullmatch(p.name) and not p.name.startswith("._")}
    # `ros2 bag play` leaves an unpacked copy beside each compressed file.
    return in_natural_order(p for p in found if Path(f"{p}.zstd") not in found)


def bags_in(paths: Iterable[Path]) -> list[Path]:
    """Each path that is a bag, and the bags within each that is a folder of bags."""
    found = []
    for path in paths:
        inner = in_natural_order(path.iterdir()) if path.is_dir() else []
        whole = not inner or (path / "metadata.yaml").exists()
        found += [path] if whole else [p for p in inner if storage_files(p)] or [path]
    return found


class Bag:
    """A rosbag2 folder or file, or a ROS 1 bag. It trusts the storage files, not the metadata."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.files = storage_files(path)
        if not self.files:
            cause = "holds no .mcap, .db3 or .bag file" if path.exists() else "does not exist"
            raise TactileError(f"{path} {cause}. Give a bag's folder or one of its files.")
        self.topics: dict[str, Topic] = {}  # those met so far
        self.losses = Losses()
        self._surveyed = False
        self.listed_counts = {} if path in self.files else self._listed_counts()

    def _listed_counts(self) -> dict[str, int]:
        try:
            text = (self.files[0].parent / "metadata.yaml").read_bytes()
            listed = yaml.safe_load(text)["rosbag2_bagfile_information"][
                "topics_with_message_count"
            ]
            return {row["topic_metadata"]["name"]: int(row["message_count"]) for row in listed}
        except (OSError, yaml.YAMLError, KeyError, TypeError, ValueError):
            return {}

    def find_topics(self) -> dict[str, Topic]:
        """Every topic, without reading the messages where a file has a usable summary."""
        for file in () if self._surveyed else self.files:
            try:
                with file.open("rb") as stream:
                    summary: Any = SeekingReader(stream).get_summary()
                for channel in summary.channels.values():
                    kind = ros2_type(summary.schemas[channel.schema_id].name)
                    self.topics[channel.topic] = Topic(channel.topic, kind)
            except Exception:  # not MCAP, or its end is missing
                for _ in self._read(file, ()):
                    pass
        self._surveyed = True
        return self.topics

    def records(self, wanted: Collection[str] | None = None) -> Iterator[Record]:
        """Messages in recorded order. Afterwards, `losses` says what could not be read."""
        self.losses.clear()
        counts: Counter[str] = Counter()
        for file in self.files:
            for record in self._read(file, wanted):
                counts[record.topic.name] += 1
                yield record
        for topic, listed in self.listed_counts.items():
            if counts[topic] < listed and (wanted is None or topic in wanted):
                self.losses.add(
                    f"Only {counts[topic]} of the {listed} listed on {topic} were read."
                )

    def messages(
        self, topics: Collection[str], tree: TransformTree, losses: Losses
    ) -> Iterator[tuple[str, Any]]:
        """Topic and decoded message in recorded order, while `tree` follows the bag's TF."""
        for record in self.records({*topics, *TF_TOPICS}):
            name, message = record.topic.name, None
            with losses.counting(f"A message on {name} was skipped"):
                message = record.decode()
            if message is not None and name in TF_TOPICS:
                tree.add_message(message, TF_TOPICS[name])
            elif message is not None:
                yield name, message
        losses.include(self.losses)

    def _read(self, file: Path, wanted: Collection[str] | None) -> Iterator[Record]:
        count = 0
        try:
            for entry in read_file(file, wanted):
                if isinstance(entry, Topic):
                    self.topics[entry.name] = entry
                else:
                    count += 1
                    yield Record(*entry)
        except Exception as error:  # each storage library has its own errors for bad bytes
            detail = f" ({error})" if str(error) else ""
            self.losses.add(
                f"{file.name} is truncated or damaged{detail}; {count} messages were read before "
                "that point. If it is a copy, copy it again."
            )
