"""The connections that all of a process's rewards share.

They are kept apart from the scorers, which trainers pickle, and make anew for each rollout.
"""

from __future__ import annotations

import os
import threading
import time
from typing import Any

from .._batches import checked
from .._client import Client

# A server's maxima can change when it restarts, which a training run may outlast.
CONFIG_SECONDS = 60


Server = Client | tuple[str | None, str | None, float]
"""A client, or the `url`, `api_key` and `retry_for` to make one with."""


class Connection:
    def __init__(self, server: Server, concurrency: int) -> None:
        if not isinstance(server, Client):
            url, api_key, retry_for = server
            server = Client(url, api_key=api_key, retry_for=retry_for)
        self.client = server
        self.slots = threading.BoundedSemaphore(checked(concurrency))
        self.cached: tuple[float, dict[str, Any]] | None = None

    def config(self) -> dict[str, Any]:
        # There is no lock, since threads would otherwise sit out an outage's retries one after another.
        if self.cached is None or time.monotonic() - self.cached[0] > CONFIG_SECONDS:
            self.cached = time.monotonic(), self.client.config()
        return self.cached[1]


class Connections:
    def __init__(self) -> None:
        self.forget()
        if hasattr(os, "register_at_fork"):
            # A child must not use its parent's sockets, nor locks that the parent's threads hold.
            os.register_at_fork(after_in_child=self.forget)

    def forget(self) -> None:
        self.lock = threading.Lock()
        self.known: dict[tuple[object, ...], Connection] = {}

    def to(self, server: Server, concurrency: int) -> Connection:
        key = (server, concurrency, os.environ.get("GAVEL"), os.environ.get("GAVEL_TOKEN"))
        with self.lock:
            if key not in self.known:
                self.known[key] = Connection(server, concurrency)
            return self.known[key]


connections = Connections()
