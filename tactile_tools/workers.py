"""Independent pieces of work, spread over this machine's cores or over a cluster."""

import os
import signal
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stdout
from contextvars import ContextVar
from multiprocessing import get_context
from typing import Any
from uuid import uuid4

from tqdm import tqdm

from tactile_tools.cluster import mapped_on

_CLUSTER = ContextVar("cluster", default="")
_MADE: dict[str, Any] = {}  # the newest `Recipe`'s object in this process


@contextmanager
def on_cluster(address: str) -> Iterator[None]:
    """Within the block, `mapped` uses the Ray cluster at this address, unless it is empty."""
    before = _CLUSTER.set(address)
    try:
        with redirect_stdout(sys.stderr if address else sys.stdout):  # Ray prints its warnings
            yield
    finally:
        _CLUSTER.reset(before)


def _begin_worker() -> None:
    import cv2  # the command line imports this module, and must start quickly

    cv2.setNumThreads(1)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent ends its workers on Ctrl-C


class Recipe[R]:
    """An object that each worker makes once, such as a policy. Bad settings are refused here."""

    def __init__(self, kind: Callable[..., R], settings: Mapping[str, Any]) -> None:
        self._kind, self._settings, self._key = kind, tuple(settings.items()), uuid4()
        self()

    def __call__(self) -> R:
        if _MADE.get("key") != self._key:
            _MADE.update(made=self._kind(**dict(self._settings)), key=self._key)
        return _MADE["made"]


def mapped[T, R](function: Callable[[T], R], items: Sequence[T], title: str) -> Iterator[R]:
    """`map` with a progress bar. The results, and their order, are the same wherever it runs."""
    if address := _CLUSTER.get():
        yield from tqdm(
            mapped_on(address, function, items), title, len(items), leave=False, disable=None
        )
        return
    workers = min(len(os.sched_getaffinity(0)), len(items))
    if workers < 2:
        yield from tqdm(map(function, items), title, len(items), leave=False, disable=None)
        return
    # Each worker has one core, which the maths libraries' own threads would fight over.
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    with get_context("spawn").Pool(workers, _begin_worker) as pool:
        yield from tqdm(pool.imap(function, items), title, len(items), leave=False, disable=None)
