"""One kind of sensor's share of an evaluation."""

from pathlib import Path
from threading import Event
from typing import Any

from tactile_drivers.recordings.writer import BagWriter
from tactile_tools.report.page import Section


class Part:
    """Making one checks its input; nothing is written before `run`."""

    def run(self, out: Path, bag: BagWriter, stop: Event) -> None:
        """Go through the recording until it ends or `stop` is set."""
        raise NotImplementedError

    def finish(self) -> tuple[dict[str, Any], list[Section]]:
        """Its entries for the summary, and its sections of the report."""
        raise NotImplementedError
