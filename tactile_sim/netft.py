"""An ATI Net F/T on loopback, at the level of its web page and its datagrams."""

import select
import socket
import threading
import time
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any, Self

from tactile_drivers.force_torque.netft import RECORD, START


class NetFtEmulator:
    """Streams records whose force in x counts them in millinewtons; z is 10 N.

    Set `mangle` to turn each record into the datagrams that are really sent.
    """

    def __init__(self, rate_hz: int = 1000) -> None:
        self.mangle: Callable[[int, bytes], list[bytes]] = lambda _, record: [record]
        self.streaming_to: Any = None
        self._rate_hz, self._count = rate_hz, 0
        tags = {
            "cfgcpf": 1000,
            "cfgcpt": 1000,
            "scfgfu": "N",
            "scfgtu": "Nm",
            "comrdtrate": rate_hz,
        }
        page = (
            "<netft>"
            + "".join(f"<{tag}>{value}</{tag}>" for tag, value in tags.items())
            + "</netft>"
        )

        class Page(BaseHTTPRequestHandler):
            def do_GET(self) -> None:
                self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n" + page.encode())

        self._web = HTTPServer(("127.0.0.1", 0), Page)
        self._link = socket.socket(type=socket.SOCK_DGRAM)
        self._link.bind(("127.0.0.1", 0))
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._serve, daemon=True)

    def parameters(self) -> dict[str, Any]:
        """What the driver needs to reach it."""
        return {
            "host": "127.0.0.1",
            "udp_port": self._link.getsockname()[1],
            "http_port": self._web.server_port,
        }

    def _serve(self) -> None:
        due_s = time.monotonic()
        while not self._stop.is_set():
            wait_s = max(due_s - time.monotonic(), 0) if self.streaming_to else 0.05
            ready = select.select([self._link, self._web.socket], [], [], wait_s)[0]
            if self._web.socket in ready:
                self._web.handle_request()
            if self._link in ready:
                request, sender = self._link.recvfrom(64)
                self.streaming_to, due_s = sender if request == START else None, time.monotonic()
            while self.streaming_to and due_s <= time.monotonic():
                due_s, self._count = due_s + 1 / self._rate_hz, self._count + 1
                record = RECORD.pack(self._count, self._count, 0, self._count, 0, 10_000, 0, 0, 0)
                for datagram in self.mangle(self._count, record):
                    self._link.sendto(datagram, self.streaming_to)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._thread.join()
        self._link.close()
        self._web.server_close()
