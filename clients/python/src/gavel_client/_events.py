"""A submission's server-sent events."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import dataclass

import httpx

from ._results import CaseResult, Result, read_case, read_result


@dataclass(frozen=True)
class StatusEvent:
    status: str
    """`In Queue` or `Processing`, or the final status of a submission that had already finished."""


@dataclass(frozen=True)
class CaseEvent:
    index: int
    case: CaseResult


@dataclass(frozen=True)
class ResultEvent:
    result: Result


Event = StatusEvent | CaseEvent | ResultEvent


def is_event_stream(reply: httpx.Response) -> bool:
    return reply.is_success and "text/event-stream" in reply.headers.get("Content-Type", "")


class EventReader:
    """Reads one submission's events from as many connections as it takes, and gives each once."""

    def __init__(self) -> None:
        self.is_done = False
        self.last_id: str | None = None
        self.status: str | None = None
        self.buffer = bytearray()

    def reconnect(self) -> dict[str, str]:
        """Drops any half of an event, and gives the headers with which the next connection goes on."""
        self.buffer.clear()
        return {"Last-Event-ID": self.last_id} if self.last_id else {}

    def feed(self, chunk: bytes) -> Iterator[Event]:
        # This works on bytes because httpx also ends lines at characters that a case's name may hold.
        searched = max(len(self.buffer) - 1, 0)
        self.buffer += chunk
        while (end := self.buffer.find(b"\n\n", searched)) >= 0:
            lines = self.buffer[:end].decode().split("\n")
            del self.buffer[: end + 2]
            searched = 0
            if event := self.read(dict(line.partition(": ")[::2] for line in lines)):
                yield event

    def read(self, fields: dict[str, str]) -> Event | None:
        self.last_id = fields.get("id", self.last_id)
        data = json.loads(fields.get("data", "null"))
        match fields.get("event"):
            case "status" if data["description"] != self.status:
                self.status = data["description"]
                return StatusEvent(data["description"])
            case "test":
                return CaseEvent(data["index"], read_case(data))
            case "result":
                self.is_done = True
                return ResultEvent(read_result(data))
        return None
