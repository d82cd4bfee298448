"""Frames from a bag, a video or an image folder, behind one interface."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2

from tactile_core.arrays import Array
from tactile_core.errors import TactileError, unknown_name
from tactile_core.images import COMPRESSED_IMAGE, IMAGE, check_size, image_rgb, read_rgb
from tactile_drivers.recordings.bags import Bag, Losses, in_natural_order, storage_files
from tactile_drivers.recordings.storage import Topic

FOLDER_FPS = 30.0
FILE_STREAM = "/image_raw"  # the topic name that a video or a folder goes by
IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".webp", ".ppm", ".pgm")
_OWN_PICTURES = (
    "overlay",
    "gel_depth",
    "gel_normals",
    "heat_map",
    "pressure_map",
    "objects/labels",
)


@dataclass(frozen=True)
class Shot:
    """One recorded frame."""

    stream: str
    index: int  # within its stream, counting unreadable frames too
    stamp_s: float
    rgb: Array
    frame_id: str = "gel"
    file_name: str = ""
    stamp: tuple[int, int] | None = None  # exactly, in seconds and nanoseconds, from a bag


class Footage:
    """Iterate over it, any number of times, for the frames in recorded order."""

    def __init__(self, streams: Sequence[str], total: int | None, losses: Losses) -> None:
        self.streams = list(streams)
        self.total = total  # frames expected, if known
        self.losses = losses

    def __iter__(self) -> Iterator[Shot]:
        raise NotImplementedError


def is_depth_topic(topic: Topic) -> bool:
    """Whether a topic's name says that its images are depth."""
    named = re.search(r"(^|/)(aligned_)?depth(_\w+)?(/|$)|/compressedDepth$", topic.name)
    return topic.type in (IMAGE, COMPRESSED_IMAGE) and bool(named)


def is_colour_topic(topic: Topic) -> bool:
    """Whether a topic may hold gel frames: images that are neither depth nor our own output."""
    derived = topic.name.endswith(_OWN_PICTURES) or is_depth_topic(topic)
    return topic.type in (IMAGE, COMPRESSED_IMAGE) and not derived


def gel_topics(topics: dict[str, Topic], has_camera: bool = False) -> list[str]:
    """The gels if none is chosen: each sensor once, and not the colour of the robot's camera."""
    has_camera = has_camera or any(map(is_depth_topic, topics.values()))
    return [
        name
        for name, topic in sorted(topics.items())
        if is_colour_topic(topic)
        and not (name.endswith("/compressed") and name.removesuffix("/compressed") in topics)
        and not (has_camera and re.search("/(color|rgb)/", name))
    ]


def image_files(folder: Path) -> list[Path]:
    """The images in a folder, in natural order."""
    visible = (path for path in folder.iterdir() if not path.name.startswith("."))
    return in_natural_order(path for path in visible if path.suffix.lower() in IMAGE_SUFFIXES)


def open_footage(path: Path, topics: Sequence[str] = (), fps: float = 0.0) -> Footage:
    """The chosen image topics of a bag (all, if none is chosen), a video, or images."""
    path = path.expanduser()
    if not path.exists():
        raise TactileError(f"{path} does not exist. Give a bag, a video or a folder of images.")
    if storage_files(path):
        return BagFootage(Bag(path), topics)
    if path.is_dir() or path.suffix.lower() in IMAGE_SUFFIXES:
        files = image_files(path) if path.is_dir() else [path]
        if not files:
            raise TactileError(f"{path} holds no images and no bag. Give the folder that does.")
        return _FolderFootage(files, fps or FOLDER_FPS)
    return _VideoFootage(path, fps)


class BagFootage(Footage):
    """The chosen image topics, or all that may show a gel."""

    def __init__(self, bag: Bag, chosen: Sequence[str]) -> None:
        self._bag = bag
        topics = bag.find_topics()
        images = {
            n.lstrip("/"): n for n, t in topics.items() if t.type in (IMAGE, COMPRESSED_IMAGE)
        }
        for name in chosen:
            if images and name.lstrip("/") not in images:
                raise unknown_name("image topic", name, images.values())
        streams = [images[name.lstrip("/")] for name in chosen if images] or gel_topics(topics)
        if not streams:
            held = f"Its topics are: {', '.join(topics) or 'none'}. See `tactile inspect`."
            raise TactileError(
                " ".join([f"{bag.path} has no colour image topic.", held, *bag.losses.summary()])
            )
        total = sum(bag.listed_counts.get(name, 0) for name in streams)
        super().__init__(streams, total or None, Losses())

    def __iter__(self) -> Iterator[Shot]:
        self.losses.clear()
        counts = dict.fromkeys(self.streams, -1)
        for record in self._bag.records(self.streams):
            name = record.topic.name
            counts[name] += 1
            try:
                message = record.decode()
                rgb = image_rgb(message)
            except TactileError as error:
                self.losses.add(f"A frame on {name} was skipped: {error}")
                continue
            stamp = (message.header.stamp.sec, message.header.stamp.nanosec)
            if not any(stamp):  # some publishers never fill it in
                stamp = divmod(record.time_ns, 10**9)
            stamp_s = stamp[0] + stamp[1] * 1e-9
            yield Shot(name, counts[name], stamp_s, rgb, message.header.frame_id, stamp=stamp)
        self.losses.include(self._bag.losses)


class _FolderFootage(Footage):
    def __init__(self, files: list[Path], fps: float) -> None:
        super().__init__([FILE_STREAM], len(files), Losses())
        self._files, self._fps = files, fps

    def __iter__(self) -> Iterator[Shot]:
        self.losses.clear()
        for index, file in enumerate(self._files):
            try:
                yield Shot(
                    FILE_STREAM, index, index / self._fps, read_rgb(file), file_name=file.name
                )
            except TactileError as error:
                self.losses.add(f"A frame was skipped: {error}")


class _VideoFootage(Footage):
    def __init__(self, path: Path, fps: float) -> None:
        self._path, self._fps = path.resolve(), fps
        video = self._open()
        check_size(
            *(int(video.get(p)) for p in (cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT))
        )
        super().__init__(
            [FILE_STREAM], max(int(video.get(cv2.CAP_PROP_FRAME_COUNT)), 0) or None, Losses()
        )

    def _open(self) -> cv2.VideoCapture:
        video = cv2.VideoCapture(str(self._path), cv2.CAP_FFMPEG)
        if not video.isOpened():
            raise TactileError(
                f"{self._path} is not a readable video, image or bag. Check the path."
            )
        return video

    def __iter__(self) -> Iterator[Shot]:
        self.losses.clear()
        video, index, stamp_s = self._open(), 0, 0.0
        period_s = 1 / (self._fps or video.get(cv2.CAP_PROP_FPS) or FOLDER_FPS)
        while (bgr := video.read()[1]) is not None:
            # A container's own times follow a varying rate, but not every container has them.
            shown_s = 0.0 if self._fps else video.get(cv2.CAP_PROP_POS_MSEC) / 1000
            stamp_s = shown_s if shown_s > stamp_s or not index else stamp_s + period_s
            yield Shot(FILE_STREAM, index, stamp_s, cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB))
            index += 1
        if self.total and index < self.total - 1:  # the count is an estimate in some containers
            self.losses.add(f"{self._path.name} ends after {index} of its {self.total} frames.")
