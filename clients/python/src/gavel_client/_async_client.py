"""The client for asyncio."""

from __future__ import annotations

import asyncio
import os
from collections.abc import AsyncIterator, Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeVar, overload

import httpx

from ._attributes import Attributes, Submission, Text
from ._batches import DEFAULT_CONCURRENCY, in_tasks
from ._errors import GavelError
from ._events import Event, EventReader, is_event_stream
from ._local import LocalServer
from ._operations import DEFAULT_RETRY_FOR, DEFAULT_TIMEOUT, PAUSE_BETWEEN_WAITS, Call, Operation, Operations
from ._packages import ProblemSource, upload_of
from ._results import Language, Problem, Result
from ._retry import Failure

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack

CHUNK_SIZE = 1 << 20
T = TypeVar("T")


class AsyncClient:
    """`Client` for asyncio, with the same arguments and methods."""

    def __init__(
        self,
        url: str | None = None,
        *,
        api_key: str | None = None,
        admin_key: str | None = None,
        retry_for: float = DEFAULT_RETRY_FOR,
        timeout: float = DEFAULT_TIMEOUT,
        headers: Mapping[str, str] | None = None,
    ) -> None:
        self._operations = Operations(url, api_key, admin_key, retry_for, timeout, headers)
        self._http = httpx.AsyncClient(**self._operations.http_options)
        self._server: LocalServer | None = None
        self.url = self._operations.url

    @classmethod
    def local(
        cls, settings: Mapping[str, object] | None = None, *, binary: str | os.PathLike[str] = "gavel"
    ) -> Self:
        """Starts a private `gavel serve`, which ends with this client. This blocks until it listens."""
        server = LocalServer(binary, settings or {})
        client = cls(server.url, api_key=server.api_key, admin_key=server.admin_key)
        client._server = server
        return client

    async def run(self, language: str | int, source_code: Text, **attributes: Unpack[Attributes]) -> Result:
        """Runs a program, and waits for its result."""
        return await self._do(
            self._operations.run({"language": language, "source_code": source_code, **attributes})
        )

    async def judge(self, language: str | int, source_code: Text, **attributes: Unpack[Attributes]) -> Result:
        """As `run`, but it demands something to judge by, such as `test_cases` or `problem`."""
        return await self._do(
            self._operations.judge({"language": language, "source_code": source_code, **attributes})
        )

    @overload
    async def run_many(
        self,
        submissions: Iterable[Submission],
        *,
        concurrency: int = ...,
        progress: bool | None = ...,
        return_exceptions: Literal[False] = ...,
    ) -> list[Result]: ...

    @overload
    async def run_many(
        self,
        submissions: Iterable[Submission],
        *,
        concurrency: int = ...,
        progress: bool | None = ...,
        return_exceptions: bool,
    ) -> list[Result | GavelError]: ...

    async def run_many(
        self,
        submissions: Iterable[Submission],
        *,
        concurrency: int = DEFAULT_CONCURRENCY,
        progress: bool | None = None,
        return_exceptions: bool = False,
    ) -> list[Any]:
        """Runs or judges a batch of any size, and gives the results in its order."""

        async def run(submission: Submission) -> Result | GavelError:
            return await self._do(self._operations.run_item(submission, return_exceptions))

        return await in_tasks(run, submissions, concurrency, progress)

    async def submit(self, language: str | int, source_code: Text, **attributes: Unpack[Attributes]) -> str:
        """Gives the submission's token without waiting for its result."""
        return await self._do(
            self._operations.submit({"language": language, "source_code": source_code, **attributes})
        )

    async def get(self, token: str, *, wait: bool = True, reveal: bool = False) -> Result:
        """Gives the result or, without `wait`, the state so far. `reveal` shows hidden cases to an admin."""
        return await self._do(self._operations.get(token, wait, reveal))

    async def cancel(self, token: str) -> Result:
        """Stops a submission. One that is finished stays as it is."""
        return await self._do(self._operations.cancel(token))

    async def events(self, token: str) -> AsyncIterator[Event]:
        """Follows a submission to its `ResultEvent`. A broken stream goes on from the next case."""
        reader, retries = EventReader(), self._operations.retries()
        while True:
            call = self._operations.events(token, reader.reconnect())
            failure: Failure | None = None
            try:
                async with self._http.stream(**call.arguments()) as reply:
                    if not is_event_stream(reply):
                        await reply.aread()
                        failure = reply
                    else:
                        async for chunk in reply.aiter_bytes():
                            retries.reset()
                            for event in reader.feed(chunk):
                                yield event
            except httpx.RequestError as error:
                failure = error
            if reader.is_done:
                return
            await asyncio.sleep(PAUSE_BETWEEN_WAITS if failure is None else retries.pause_after(failure))

    async def put_problem(
        self, id: str, problem: ProblemSource, *, cpu_time_limit: float | None = None, wait: bool = True
    ) -> Problem:
        """Stores a problem, waits until it is verified, and raises `BrokenProblem` if that fails."""
        with ExitStack() as stack:
            upload = await asyncio.to_thread(lambda: stack.enter_context(upload_of(problem)))
            return await self._do(self._operations.put_problem(id, upload, cpu_time_limit, wait))

    async def problem(self, id: str, *, wait: bool = False) -> Problem:
        """Gives a stored problem's summary. `wait` waits until it is verified."""
        return await self._do(self._operations.problem(id, wait))

    async def delete_problem(self, id: str) -> bool:
        """Removes a stored problem, and says whether it was still there."""
        return await self._do(self._operations.delete_problem(id))

    async def starter(self, id: str, language: str | int) -> str:
        """Gives a stored problem's starter code."""
        return await self._do(self._operations.starter(id, language))

    async def languages(self) -> list[Language]:
        """Lists the languages that are installed."""
        return await self._do(self._operations.languages())

    async def config(self) -> dict[str, Any]:
        """Gives the server's default limits, its maxima and its switches."""
        return await self._do(self._operations.config())

    async def request(
        self, method: str, path: str, *, query: Mapping[str, Any] | None = None, body: object = None
    ) -> Any:
        """Calls any other route, with both keys. Gives the reply's JSON, or else its text."""
        return await self._do(self._operations.request(method, path, query, body))

    async def aclose(self) -> None:
        await self._http.aclose()
        if self._server:
            await asyncio.to_thread(self._server.stop)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    async def _do(self, operation: Operation[T]) -> T:
        reply = None
        while True:
            try:
                step = operation.send(reply)
            except StopIteration as end:
                value: T = end.value
                return value
            if isinstance(step, Call):
                reply = await self._send(step)
            else:
                await asyncio.sleep(step)

    async def _send(self, call: Call) -> httpx.Response | httpx.RequestError:
        content = chunks_of(call.body) if isinstance(call.body, Path) else call.body
        try:
            return await self._http.request(**call.arguments(), content=content)
        except httpx.RequestError as error:
            return error


async def chunks_of(path: Path) -> AsyncIterator[bytes]:
    with path.open("rb") as file:
        while chunk := await asyncio.to_thread(file.read, CHUNK_SIZE):
            yield chunk
