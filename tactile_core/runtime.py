"""Starting ROS, spinning nodes and stopping cleanly."""

import math
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tactile_core.errors import TactileError
from tactile_core.share import share_dir

_PROFILE_VARIABLES = ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE")


def dds_environment(
    sends_much: bool = True, environ: Mapping[str, str] = os.environ
) -> dict[str, str]:
    """Variables that apply the suite's DDS profile; none if the user has chosen transports."""
    chosen = (*_PROFILE_VARIABLES, "FASTDDS_BUILTIN_TRANSPORTS")
    config_dir = share_dir() / "config"
    theirs = [
        name for name in chosen if environ.get(name) and Path(environ[name]).parent != config_dir
    ]
    if theirs or Path("DEFAULT_FASTRTPS_PROFILES.xml").exists():
        return {}
    name = "fastdds.xml" if sends_much else "fastdds_small.xml"
    return dict.fromkeys(_PROFILE_VARIABLES, str(config_dir / name))


@contextmanager
def stop_requests() -> Iterator[threading.Event]:
    """Turn Ctrl-C and SIGTERM into an event, so that work stops between messages."""
    stop = threading.Event()
    if threading.current_thread() is not threading.main_thread():
        yield stop
        return
    kinds = [signal.SIGINT, signal.SIGTERM]
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as under nohup
        kinds.append(signal.SIGHUP)
    previous = {kind: signal.signal(kind, lambda *_: stop.set()) for kind in kinds}
    try:
        yield stop
    finally:
        for kind, handler in previous.items():
            signal.signal(kind, handler)


class Graph:
    """Nodes that share one process, one ROS context and one executor."""

    def __init__(self, ros_args: list[str] | None = None, sends_much: bool = True) -> None:
        try:
            from rclpy.context import Context
            from rclpy.experimental.events_executor import EventsExecutor
        except ImportError as error:
            raise TactileError(
                f"ROS 2 is not usable ({error}). Source Jazzy's setup.bash, or on a machine "
                'without ROS run pip install ".[ros]".'
            ) from None
        os.environ.update(dds_environment(sends_much))
        self.context = Context()
        self.context.init(ros_args or [])
        self.executor = EventsExecutor(context=self.context)
        self.nodes: list[Any] = []

    def add(self, node_type: Callable[..., Any], *args: Any, **options: Any) -> Any:
        """Create a node in this graph."""
        node = node_type(*args, context=self.context, **options)
        self.nodes.append(node)
        self.executor.add_node(node)
        return node

    def spin(
        self, until: Callable[[], bool], every_s: float = 0.05, timeout_s: float = math.inf
    ) -> bool:
        """Run callbacks until the condition, checked that often, holds; False if time runs out."""
        from rclpy.task import Future

        never, end_s = Future(), time.monotonic() + timeout_s
        while not until():
            if time.monotonic() > end_s:
                return False
            self.executor.spin_until_future_complete(never, every_s)
        return True

    def spin_for(self, duration_s: float) -> None:
        """Run callbacks for about that long."""
        self.spin(bool, min(duration_s, 0.05), duration_s)

    def __enter__(self) -> "Graph":
        return self

    def __exit__(self, *_: object) -> None:
        # A device can take seconds to close, and the robot must not wait for that to stop.
        for node in sorted(self.nodes, key=lambda node: not getattr(node, "moves_robot", False)):
            getattr(node, "close", lambda: None)()
        for node in self.nodes:
            self.executor.remove_node(node)
        self.executor.shutdown()
        for node in self.nodes:
            node.destroy_node()
        self.context.try_shutdown()
