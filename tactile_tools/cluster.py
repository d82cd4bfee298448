"""`mapped` on a Ray cluster, whose machines have this package and see the same files."""

import logging
import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from tactile_core.errors import TactileError

_IN_FLIGHT_PER_CORE = 3
_RETRIES = 10  # after losing a worker or a machine; an error in the work itself is not retried


def _call[T, R](function: Callable[[T], R], item: T) -> R:
    import cv2

    cv2.setNumThreads(1)
    return function(item)


def mapped_on[T, R](address: str, function: Callable[[T], R], items: Sequence[T]) -> Iterator[R]:
    """Results in the order of the items, with few of them held at a time."""
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    import ray

    if not ray.is_initialized():
        try:
            ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
        except (ConnectionError, ValueError) as error:
            raise TactileError(f"No Ray cluster answers at {address} ({error}).") from None
    remote: Any = ray.remote(max_retries=_RETRIES)(_call)
    shared, pending = ray.put(function), deque[Any]()
    limit = _IN_FLIGHT_PER_CORE * max(ray.cluster_resources().get("CPU", 1), 1)
    try:
        for item in items:
            pending.append(remote.remote(shared, item))
            if len(pending) > limit:
                yield ray.get(pending.popleft())
        while pending:
            yield ray.get(pending.popleft())
    except ray.exceptions.RayTaskError as error:
        raise error.cause from None
    finally:
        for task in pending:
            ray.cancel(task)
