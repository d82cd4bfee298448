"""The whole picking rig, a process a node, at work for half an hour."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from geometry_msgs.msg import TwistStamped, WrenchStamped
from rclpy.action.client import ActionClient
from sensor_msgs.msg import PointCloud2
from std_srvs.srv import SetBool
from tactile_manipulation.action import Pick
from tactile_manipulation.msg import Grasps, SeenObjects, Touch

from tactile_core.errors import TactileError
from tactile_core.stamps import seconds
from tactile_tools.bench.processes import Child, running
from tactile_tools.inspection import inspect_bag
from tactile_tools.report.page import Latencies
from tactile_tools.rig import isolated, load_rig

_WATCHED = {
    "left/touch": Touch,
    "wrench": WrenchStamped,
    "twist_cmd": TwistStamped,
    "points": PointCloud2,
    "objects": SeenObjects,
    "grasps": Grasps,
}
_PERIODS, _GOALS_PER_HEAP = 6, 8


class _Log:
    """Each node's and topic's figures, period by period."""

    def __init__(self, children: dict[str, Child]) -> None:
        self._children, self._ages = children, defaultdict[str, Latencies](Latencies)
        self.rows: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))

    def hear(self, topic: str, message: Any) -> None:
        self._ages[topic].add(time.time() - seconds(message.header.stamp))

    def close_period(self) -> None:
        for path, process in self._children.items():
            if process.process.poll() is not None:
                raise TactileError(f"{path} has died. Its messages above say why.")
            figures: dict[str, Callable[[], float]] = {
                "memory_mb": partial(process.memory_mb, peak=False),
                "files": partial(process.count, "fd"),
                "threads": partial(process.count, "task"),
                "core_percent": process.core_percent,
            }
            for name, figure in figures.items():
                self.rows[f"node {path}"][name].append(figure())
        for topic in _WATCHED:
            ages = self._ages.pop(topic, Latencies())
            for name, percent in (("median_age_ms", 50), ("p99_age_ms", 99)):
                self.rows[f"topic {topic}"][name].append(ages.percentile_ms(percent))


def soak(duration_s: float = 1800) -> dict[str, Any]:
    """Picks without a pause, and records all but the images. Each list has a value a period."""
    with TemporaryDirectory() as folder:
        bag, endings = Path(folder, "bag"), Counter[str]()
        # On the system's clock, so that a stamp's age is a real delay.
        rig = isolated(load_rig("pick", {"use_sim_time": False, "record": str(bag)}))
        recorder = rig.nodes[-1]
        recorder.parameters["exclude"] = recorder.declared["exclude"].default + "|image_raw"
        with running(rig) as (stage, children), ExitStack() as stack:
            log = _Log(children)
            for topic, kind in _WATCHED.items():
                stage.caller.subscribe(kind, topic, partial(log.hear, topic), required=False)
            client = ActionClient(stage.caller, Pick, "pick")
            stack.callback(client.destroy)
            stage.call("wrench/zero")
            stage.caller.every(duration_s / _PERIODS, log.close_period)
            while len(log.rows["topic wrench"]["p99_age_ms"]) < _PERIODS:
                stage.call("command_gate/enable", SetBool, data=True)  # also after a force stop
                endings[stage.pick(client)] += 1
                if endings.total() % _GOALS_PER_HEAP == 0:
                    stage.call("workcell/refill")
        stored = inspect_bag(bag)
    return {
        "goals": dict(endings),
        "bag": {key: stored[key] for key in ("messages", "duration_s", "warnings")},
        **{name: {k: v[:_PERIODS] for k, v in row.items()} for name, row in log.rows.items()},
    }
