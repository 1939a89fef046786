"""The blocking client."""

from __future__ import annotations

import os
import time
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeVar, overload

import httpx

from ._attributes import Attributes, Submission, Text
from ._batches import DEFAULT_CONCURRENCY, in_threads
from ._errors import GavelError
from ._events import Event, EventReader, is_event_stream
from ._local import LocalServer
from ._operations import DEFAULT_RETRY_FOR, DEFAULT_TIMEOUT, PAUSE_BETWEEN_WAITS, Call, Operation, Operations
from ._packages import ProblemSource, upload_of
from ._results import Language, Problem, Result
from ._retry import Failure

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack

T = TypeVar("T")


class Client:
    """A connection to a Gavel server. Threads may share it.

    Args:
        url: The server. Default: `$GAVEL`, else `http://127.0.0.1:2358`.
        api_key: One of the server's `AUTHN_TOKEN`s, or a tenant's key. Default: `$GAVEL_TOKEN`.
        admin_key: One of its `AUTHZ_TOKEN`s, to store problems. Default: `$GAVEL_AUTHZ_TOKEN`.
        retry_for: The seconds for which a request is retried, from its first failure. 0 never retries.
        timeout: The seconds for which the server may stay silent.
        headers: Further headers for every request.
    """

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
        self._http = httpx.Client(**self._operations.http_options)
        self._server: LocalServer | None = None
        self.url = self._operations.url

    @classmethod
    def local(
        cls, settings: Mapping[str, object] | None = None, *, binary: str | os.PathLike[str] = "gavel"
    ) -> Self:
        """Starts a private `gavel serve`, which ends with this client. `settings` are the server's."""
        server = LocalServer(binary, settings or {})
        client = cls(server.url, api_key=server.api_key, admin_key=server.admin_key)
        client._server = server
        return client

    def run(self, language: str | int, source_code: Text, **attributes: Unpack[Attributes]) -> Result:
        """Runs a program, and waits for its result."""
        return self._do(
            self._operations.run({"language": language, "source_code": source_code, **attributes})
        )

    def judge(self, language: str | int, source_code: Text, **attributes: Unpack[Attributes]) -> Result:
        """As `run`, but it demands something to judge by, such as `test_cases` or `problem`."""
        return self._do(
            self._operations.judge({"language": language, "source_code": source_code, **attributes})
        )

    @overload
    def run_many(
        self,
        submissions: Iterable[Submission],
        *,
        concurrency: int = ...,
        progress: bool | None = ...,
        return_exceptions: Literal[False] = ...,
    ) -> list[Result]: ...

    @overload
    def run_many(
        self,
        submissions: Iterable[Submission],
        *,
        concurrency: int = ...,
        progress: bool | None = ...,
        return_exceptions: bool,
    ) -> list[Result | GavelError]: ...

    def run_many(
        self,
        submissions: Iterable[Submission],
        *,
        concurrency: int = DEFAULT_CONCURRENCY,
        progress: bool | None = None,
        return_exceptions: bool = False,
    ) -> list[Any]:
        """Runs or judges a batch of any size, and gives the results in its order.

        A slow batch shows a progress bar on a terminal, unless `progress` says always or never. With
        `return_exceptions`, an item's `GavelError` takes the place of its result and the rest go on.
        """

        def run(submission: Submission) -> Result | GavelError:
            return self._do(self._operations.run_item(submission, return_exceptions))

        return in_threads(run, submissions, concurrency, progress)

    def submit(self, language: str | int, source_code: Text, **attributes: Unpack[Attributes]) -> str:
        """Gives the submission's token without waiting for its result."""
        return self._do(
            self._operations.submit({"language": language, "source_code": source_code, **attributes})
        )

    def get(self, token: str, *, wait: bool = True, reveal: bool = False) -> Result:
        """Gives the result or, without `wait`, the state so far. `reveal` shows hidden cases to an admin."""
        return self._do(self._operations.get(token, wait, reveal))

    def cancel(self, token: str) -> Result:
        """Stops a submission. One that is finished stays as it is."""
        return self._do(self._operations.cancel(token))

    def events(self, token: str) -> Iterator[Event]:
        """Follows a submission to its `ResultEvent`. A broken stream goes on from the next case."""
        reader, retries = EventReader(), self._operations.retries()
        while True:
            call = self._operations.events(token, reader.reconnect())
            failure: Failure | None = None
            try:
                with self._http.stream(**call.arguments()) as reply:
                    if not is_event_stream(reply):
                        reply.read()
                        failure = reply
                    else:
                        for chunk in reply.iter_bytes():
                            retries.reset()
                            yield from reader.feed(chunk)
            except httpx.RequestError as error:
                failure = error
            if reader.is_done:
                return
            time.sleep(PAUSE_BETWEEN_WAITS if failure is None else retries.pause_after(failure))

    def put_problem(
        self, id: str, problem: ProblemSource, *, cpu_time_limit: float | None = None, wait: bool = True
    ) -> Problem:
        """Stores a problem, waits until it is verified, and raises `BrokenProblem` if that fails.

        `cpu_time_limit` is for a package that states none.
        """
        with upload_of(problem) as upload:
            return self._do(self._operations.put_problem(id, upload, cpu_time_limit, wait))

    def problem(self, id: str, *, wait: bool = False) -> Problem:
        """Gives a stored problem's summary. `wait` waits until it is verified."""
        return self._do(self._operations.problem(id, wait))

    def delete_problem(self, id: str) -> bool:
        """Removes a stored problem, and says whether it was still there."""
        return self._do(self._operations.delete_problem(id))

    def starter(self, id: str, language: str | int) -> str:
        """Gives a stored problem's starter code."""
        return self._do(self._operations.starter(id, language))

    def languages(self) -> list[Language]:
        """Lists the languages that are installed."""
        return self._do(self._operations.languages())

    def config(self) -> dict[str, Any]:
        """Gives the server's default limits, its maxima and its switches."""
        return self._do(self._operations.config())

    def request(
        self, method: str, path: str, *, query: Mapping[str, Any] | None = None, body: object = None
    ) -> Any:
        """Calls any other route, with both keys. Gives the reply's JSON, or else its text."""
        return self._do(self._operations.request(method, path, query, body))

    def close(self) -> None:
        self._http.close()
        if self._server:
            self._server.stop()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _do(self, operation: Operation[T]) -> T:
        reply = None
        while True:
            try:
                step = operation.send(reply)
            except StopIteration as end:
                value: T = end.value
                return value
            if isinstance(step, Call):
                reply = self._send(step)
            else:
                time.sleep(step)

    def _send(self, call: Call) -> httpx.Response | httpx.RequestError:
        try:
            if not isinstance(call.body, Path):
                return self._http.request(**call.arguments(), content=call.body)
            with call.body.open("rb") as file:
                return self._http.request(**call.arguments(), content=file)
        except httpx.RequestError as error:
            return error
