"""Every gel frame of a recording through the objects that the live nodes use."""

import csv
import re
import time
from pathlib import Path
from threading import Event
from typing import Any

from tqdm import tqdm

from tactile_core.errors import TactileError
from tactile_core.messages import header
from tactile_drivers.recordings.footage import Footage, Shot
from tactile_drivers.recordings.writer import BagWriter
from tactile_perception.gel_state.messages import state_messages
from tactile_perception.touch.messages import later_messages, touch_message
from tactile_perception.touch.node import TouchParameters
from tactile_tools.evaluation.grip import GripReplay
from tactile_tools.evaluation.labels import OUTPUTS, Labels
from tactile_tools.evaluation.part import Part
from tactile_tools.evaluation.stream import COLUMNS, StreamLog
from tactile_tools.report.page import Section

_STORED = ("in_hand_pose", "force", "shear", "gel_depth")  # normals and points follow from depth
_HEALTH_EVERY_FRAMES = 60


class GelPart(Part):
    def __init__(self, footage: Footage, params: TouchParameters, labels: Labels | None) -> None:
        self._footage, self._params, self._labelled = footage, params, labels is not None
        if (params.reference or params.serial) and len(footage.streams) > 1:
            raise TactileError(
                "A reference or a serial fits one sensor only. Choose its frames with --topic."
            )
        if next(iter(footage), None) is None:
            raise TactileError(
                " ".join(["The recording has no readable frame.", *footage.losses.summary()])
            )
        streams = footage.streams
        self._processors = {stream: params.processor() for stream in streams}
        self._logs = {stream: StreamLog(stream, labels) for stream in streams}
        self._grip = GripReplay(streams) if len(streams) == 2 else None
        # Results lie beside their images, as they do live, unless two cameras would then collide.
        beside = [re.sub(r"/?[^/]+(/compressed)?$", "", stream) for stream in streams]
        self._prefixes = dict(
            zip(streams, beside if len(set(beside)) == len(beside) else streams, strict=True)
        )

    def run(self, out: Path, bag: BagWriter, stop: Event) -> None:
        with (out / "results.csv").open(
            "w", newline="", encoding="utf-8", errors="replace"
        ) as table:
            rows = csv.writer(table)
            rows.writerow(COLUMNS)
            for shot in tqdm(self._footage, total=self._footage.total, unit="frame", disable=None):
                rows.writerow(self._add(shot, bag))
                if stop.is_set():
                    break

    def _add(self, shot: Shot, bag: BagWriter) -> list[Any]:
        began_s = time.perf_counter()
        result = self._processors[shot.stream].process(shot.rgb, shot.stamp_s)
        log = self._logs[shot.stream]
        row = log.add(shot, result, time.perf_counter() - began_s)
        notices = [result.notice] if result.notice else []
        if shot.index % _HEALTH_EVERY_FRAMES == 0:
            notices += self._processors[shot.stream].health()
        for notice in notices:
            self._footage.losses.add(f"On {shot.stream}: {notice}")
        stamp = header(shot.stamp_s, shot.frame_id)
        if shot.stamp is not None:  # seconds as a float would round it
            stamp.stamp.sec, stamp.stamp.nanosec = shot.stamp
        time_ns = stamp.stamp.sec * 10**9 + stamp.stamp.nanosec
        messages = [("touch", touch_message(result.touch, stamp)), *later_messages(result, stamp)]
        messages += state_messages(result, stamp, _STORED.__contains__)
        for topic, message in messages:
            bag.write(f"{self._prefixes[shot.stream]}/{topic}", time_ns, message)
        if self._grip and (command := self._grip.add(shot.stream, result, log.time_s)):
            bag.write("/grip/proposed_command", time_ns, command)  # a name that no robot obeys
        return row

    def finish(self) -> tuple[dict[str, Any], list[Section]]:
        streams = {stream: log.finish() for stream, log in self._logs.items()}
        warnings = self._footage.losses.summary()
        if self._labelled and not any(
            o in figures for figures in streams.values() for o in OUTPUTS
        ):
            warnings.append("No label matched a frame. Check their topics, names and times.")
        frames = sum(log.frames for log in self._logs.values())
        summary = {
            "profile": self._params.profile,
            "frames": frames,
            "streams": streams,
            "warnings": warnings,
        }
        for log in self._logs.values():
            log.section.figures["profile"] = self._params.profile
        return summary, [part.section for part in (*self._logs.values(), self._grip) if part]
