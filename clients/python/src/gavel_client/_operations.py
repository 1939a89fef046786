"""Every exchange with the server, written once for both clients.

An operation is a generator that does no I/O of its own. It yields a `Call` and is sent the reply or the
failure, or it yields the seconds of a pause. `Client` and `AsyncClient` only carry those steps out.
"""

from __future__ import annotations

import ipaddress
import os
import uuid
from collections.abc import Generator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import quote

import httpx

from . import _json
from ._attributes import submission_body
from ._errors import BrokenProblem, GavelError, Refused, Unavailable
from ._results import Language, Problem, Result, read_language, read_problem, read_result
from ._retry import Retries

DEFAULT_URL = "http://127.0.0.1:2358"
# This outlasts the server's longest wait, which is 600 s by default.
DEFAULT_TIMEOUT = 660.0
DEFAULT_RETRY_FOR = 30.0
CONNECT_TIMEOUT = 10.0
# A server that is set to end each wait at once is asked no more often than this.
PAUSE_BETWEEN_WAITS = 0.25
VIEW = {"base64_encoded": True, "fields": "*,verdict,language_version"}
TESTS = ("test_cases", "test_suite", "problem")


@dataclass(frozen=True)
class Call:
    method: str
    path: str
    query: Mapping[str, Any] = field(default_factory=dict)
    body: bytes | Path | None = None
    headers: Mapping[str, str] = field(default_factory=dict)
    repeatable: bool = True
    """Whether it does no harm if the server gets it twice."""

    def arguments(self) -> dict[str, Any]:
        """Gives all but the body, as httpx takes it."""
        headers = dict(self.headers)
        if isinstance(self.body, Path):
            headers["Content-Length"] = str(self.body.stat().st_size)
        elif self.body is not None:
            headers["Content-Type"] = "application/json"
        return {"method": self.method, "url": self.path, "params": self.query, "headers": headers}


T = TypeVar("T")
Operation = Generator[Call | float, Any, T]


class Operations:
    def __init__(
        self,
        url: str | None,
        api_key: str | None,
        admin_key: str | None,
        retry_for: float,
        timeout: float,
        headers: Mapping[str, str] | None,
    ) -> None:
        base = server_url(url or os.environ.get("GAVEL") or DEFAULT_URL)
        self.url = str(base.copy_with(username=None, password=None)).rstrip("/")
        self.retry_for = retry_for
        api_key, admin_key = key(api_key, "GAVEL_TOKEN"), key(admin_key, "GAVEL_AUTHZ_TOKEN")
        # Replies show more of hidden cases to this key, so it goes only with the calls that need it.
        self.as_admin = {"X-Auth-User": admin_key} if admin_key else {}
        # Unlike the key's own header, this one has the same name on every server.
        authentication = {"Authorization": f"Bearer {api_key}"} if api_key else {}
        self.http_options: dict[str, Any] = {
            "base_url": base,
            "headers": {"User-Agent": "gavel-client", **authentication, **(headers or {})},
            "timeout": httpx.Timeout(timeout, connect=min(timeout, CONNECT_TIMEOUT)),
            "limits": httpx.Limits(max_connections=None, max_keepalive_connections=64),
            # A proxy cannot reach this machine's loopback, and should not see its keys.
            "trust_env": not is_loopback(base.host),
        }

    def retries(self) -> Retries:
        return Retries(self.url, self.retry_for)

    def send(self, call: Call, retry: Call | None = None) -> Operation[Any]:
        """Gives the reply's JSON, or else its text. `retry` replaces a call that failed."""
        retries = self.retries()
        while True:
            reply = yield call
            if isinstance(reply, httpx.Response) and reply.is_success:
                return reply.json() if "json" in reply.headers.get("Content-Type", "") else reply.text
            yield retries.pause_after(reply, call.repeatable)
            call = retry or call

    def fetch(self, call: Call, retry: Call | None = None) -> Operation[Any]:
        reply = yield from self.send(call, retry)
        if isinstance(reply, str):
            raise GavelError(f"the reply from {self.url} is not JSON; is that a Gavel server?")
        return reply

    def request(
        self, method: str, path: str, query: Mapping[str, Any] | None, body: object
    ) -> Operation[Any]:
        if not path.startswith("/") or path.startswith("//"):
            raise ValueError("path must begin with one slash, since the client's keys are sent along")
        content = None if body is None else _json.dumps(body)
        merged = dict(httpx.URL(path).params) | dict(query or {})
        return self.send(Call(method, path, merged, content, self.as_admin, method.upper() != "POST"))

    def submit(self, submission: Mapping[str, Any]) -> Operation[str]:
        call = Call("POST", "/submissions", {"base64_encoded": True}, submission_body(submission))
        return str((yield from self.fetch(with_new_key(call)))["token"])

    def judge(self, submission: Mapping[str, Any]) -> Operation[Result]:
        if all(submission.get(it) is None for it in (*TESTS, "expected_output", "checker", "interactor")):
            raise TypeError("nothing to judge by: give test_cases, test_suite, problem or expected_output")
        return self.run(submission)

    def run(self, submission: Mapping[str, Any]) -> Operation[Result]:
        call = Call("POST", "/submissions", {**VIEW, "wait": True}, submission_body(submission))
        if submission.get("store") is False:
            result = yield from self.run_unkept(call)
        else:
            result = read_result((yield from self.fetch(with_new_key(call))))
            if result.verdict is None:
                result = yield from self.get(result.token, wait=True, reveal=False)
        # A server that does not know an attribute ignores it, and accepts whatever exits with 0.
        if result.ok and not result.test_results and any(submission.get(it) is not None for it in TESTS):
            raise GavelError(f"{self.url} ran none of the tests; it may be older than this client")
        return result

    def run_item(
        self, submission: Mapping[str, Any], return_exceptions: bool
    ) -> Operation[Result | GavelError]:
        try:
            return (yield from self.run(submission))
        except GavelError as error:
            if return_exceptions:
                return error
            raise

    def run_unkept(self, call: Call) -> Operation[Result]:
        """The server deletes such a submission as it answers, so only a new one can mend a lost answer."""
        retries = self.retries()
        while True:
            try:
                # A key makes the server write the submission to disk, so only the retries have one.
                result = read_result((yield from self.fetch(call, retry=with_new_key(call))))
                if result.verdict is not None:
                    return result
                trouble = "the server's wait ended before the submission did (MAX_WAIT_TIME)"
            except Refused as refusal:
                if refusal.status != 410:
                    raise
                trouble = "the reply was lost, and the submission was not stored"
            yield retries.pause_for(Unavailable(trouble))

    def get(self, token: str, wait: bool, reveal: bool) -> Operation[Result]:
        query = {**VIEW, "wait": wait, "reveal": reveal}
        call = Call("GET", f"/submissions/{segment(token)}", query, headers=self.as_admin if reveal else {})
        while (result := read_result((yield from self.fetch(call)))).verdict is None and wait:
            yield PAUSE_BETWEEN_WAITS
        return result

    def cancel(self, token: str) -> Operation[Result]:
        return read_result(
            (yield from self.fetch(Call("POST", f"/submissions/{segment(token)}/cancel", VIEW)))
        )

    def events(self, token: str, headers: Mapping[str, str]) -> Call:
        return Call("GET", f"/submissions/{segment(token)}/events", VIEW, headers=headers)

    def put_problem(
        self, id: str, upload: tuple[bytes | Path, bool], cpu_time_limit: float | None, wait: bool
    ) -> Operation[Problem]:
        body, in_base64 = upload
        query: dict[str, Any] = {"base64_encoded": in_base64, "wait": wait}
        if cpu_time_limit is not None:
            query["cpu_time_limit"] = cpu_time_limit
        call = Call("PUT", f"/problems/{segment(id)}", query, body, self.as_admin)
        problem = read_problem((yield from self.fetch(call)))
        if wait and problem.state == "verifying":
            problem = yield from self.problem(id, wait=True)
        if problem.state == "broken":
            raise BrokenProblem(f"the problem {id} is broken: {problem.state_message}")
        return problem

    def problem(self, id: str, wait: bool) -> Operation[Problem]:
        call = Call("GET", f"/problems/{segment(id)}", {"wait": wait}, headers=self.as_admin)
        while (problem := read_problem((yield from self.fetch(call)))).state == "verifying" and wait:
            yield PAUSE_BETWEEN_WAITS
        return problem

    def delete_problem(self, id: str) -> Operation[bool]:
        try:
            yield from self.fetch(Call("DELETE", f"/problems/{segment(id)}", headers=self.as_admin))
        except Refused as refusal:
            if refusal.status == 404:
                return False
            raise
        return True

    def starter(self, id: str, language: str | int) -> Operation[str]:
        call = Call("GET", f"/problems/{segment(id)}/starter", {"language": language})
        return str((yield from self.fetch(call))["source_code"])

    def languages(self) -> Operation[list[Language]]:
        listed = yield from self.fetch(Call("GET", "/languages", {"fields": "*"}))
        return [read_language(language) for language in listed]

    def config(self) -> Operation[dict[str, Any]]:
        return dict((yield from self.fetch(Call("GET", "/config_info"))))


def with_new_key(call: Call) -> Call:
    """Every try of the returned call is the same submission to the server."""
    return replace(call, headers={"Idempotency-Key": str(uuid.uuid4())})


def segment(name: str) -> str:
    """Escapes a token or an id, so that it cannot name another route."""
    if not name.strip("."):
        raise ValueError(f"{name!r} is not a token or an id")
    return quote(name, safe="")


def server_url(text: str) -> httpx.URL:
    try:
        url = httpx.URL(text.strip())
        if url.scheme in ("http", "https") and url.host:
            return url
    except httpx.InvalidURL:
        pass
    raise ValueError(f"the server's URL must be like {DEFAULT_URL}")


def key(given: str | None, variable: str) -> str:
    """httpx would quote a key that no header can hold in its error, so it is checked here."""
    value = (os.environ.get(variable, "") if given is None else given).lstrip("\ufeff").strip()
    if not (value.isascii() and value.isprintable()):
        raise ValueError(f"the key (given, or in {variable}) must be printable ASCII")
    return value


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
