"""A video, an image folder or a bag's image topic, played as if it were a sensor."""

from collections.abc import Callable, Iterator
from pathlib import Path

from tactile_core.errors import TactileError
from tactile_drivers.gel.frames import Frame
from tactile_drivers.pacing import Pacer
from tactile_drivers.recordings.footage import Shot, open_footage


class ReplaySource:
    """Frames are published as recorded: not cropped, turned or resized again."""

    def __init__(
        self,
        path: str,
        warn: Callable[[str], None],
        topic: str = "",
        fps: float = 0.0,
        speed: float = 1.0,
        loop: bool = False,
    ) -> None:
        if not path:
            raise TactileError("Set `path` to the video, image folder or bag to replay.")
        self.name = path
        self._footage = open_footage(Path(path), [topic] if topic else [], fps)
        if len(self._footage.streams) > 1:
            topics = ", ".join(self._footage.streams)
            raise TactileError(f"{path} has several image topics. Set `topic` to one of: {topics}.")
        self._warn, self._loop, self._pacer = warn, loop, Pacer(speed)
        self._shots: Iterator[Shot] = iter(())

    def open(self) -> None:
        self._shots = iter(self._footage)

    def read(self) -> Frame:
        shot = next(self._shots, None)
        if shot is None:
            for loss in self._footage.losses.summary():
                self._warn(loss)
            if self._loop:
                self.open()
                shot = next(self._shots, None)
        if shot is None:
            raise EOFError
        return Frame(shot.rgb, self._pacer.wait(shot.stamp_s), shot.stamp_s)

    def close(self) -> None:
        self._shots = iter(())
