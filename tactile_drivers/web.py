"""HTTP to a device."""

import urllib.request
from typing import Any


def open_direct(url: str) -> Any:
    """A sensor is on the local network, where a desktop's proxy cannot reach it."""
    return urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, timeout=2.0)
