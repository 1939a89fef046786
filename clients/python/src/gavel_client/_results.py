"""The server's replies, as Python values."""

from __future__ import annotations

import base64
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

Verdict = Literal[
    "accepted",
    "wrong_answer",
    "compile_error",
    "runtime_error",
    "time_limit_exceeded",
    "memory_limit_exceeded",
    "output_limit_exceeded",
    "skipped",
    "cancelled",
    "judge_error",
    "internal_error",
]
NOT_THE_PROGRAMS_DOING = (None, "cancelled", "judge_error", "internal_error")


@dataclass(frozen=True, kw_only=True)
class Run:
    """What a submission's result and a case's have in common. A text that is absent is empty."""

    verdict: Verdict | None
    """None until the submission is finished."""
    message: str
    stdout: str
    """Bytes that are not UTF-8 are U+FFFD here."""
    stdout_bytes: bytes = field(repr=False)
    stderr: str
    exit_code: int | None
    exit_signal: int | None
    time: float | None
    """CPU time, in seconds."""
    wall_time: float | None
    memory: int | None
    """The peak, in kilobytes."""
    raw: Mapping[str, Any] = field(repr=False, compare=False)
    """The reply as it came, with its texts in Base64."""

    @property
    def ok(self) -> bool:
        return self.verdict == "accepted"


@dataclass(frozen=True, kw_only=True)
class CaseResult(Run):
    name: str | None
    points: float
    truncated: bool
    arguments: str | None
    """This, `expected` and `returned` are a call's values as JSON text, which the server may have cut."""
    expected: str | None
    returned: str | None
    judge_message: str


@dataclass(frozen=True)
class GroupResult:
    name: str
    verdict: Verdict
    score: float
    max_score: float | None


@dataclass(frozen=True, kw_only=True)
class Result(Run):
    token: str
    language_version: str | None
    """The version of the toolchain that ran it."""
    compile_output: str
    tests_passed: int
    tests_total: int
    score: float
    max_score: float | None
    """None if there are no cases, or the score has no bound."""
    test_results: tuple[CaseResult, ...] = field(repr=False)
    group_results: tuple[GroupResult, ...] = field(repr=False)
    artifacts: Mapping[str, bytes] = field(repr=False)
    """The files that match `output_files`, by path."""

    @property
    def judged(self) -> bool:
        """Whether the verdict, and that of each case, is the program's own doing."""
        runs: list[Run] = [self, *self.test_results]
        return all(run.verdict not in NOT_THE_PROGRAMS_DOING for run in runs)


@dataclass(frozen=True, kw_only=True)
class Problem:
    """The summary of a stored problem."""

    id: str
    version: str
    name: str | None
    state: Literal["verifying", "ready", "broken"]
    state_message: str
    warnings: tuple[str, ...]
    tests_total: int
    tests_hidden: int
    max_score: float | None
    raw: Mapping[str, Any] = field(repr=False, compare=False)
    """The whole summary, which also has the limits."""


@dataclass(frozen=True)
class Language:
    id: int
    name: str
    slug: str
    """What to pass as `language`."""
    aliases: tuple[str, ...]
    version: str | None


def read_result(reply: Mapping[str, Any]) -> Result:
    groups = reply.get("group_results") or ()
    return Result(
        **run_fields(reply),
        token=reply["token"],
        language_version=reply.get("language_version"),
        compile_output=text(reply, "compile_output"),
        tests_passed=reply.get("tests_passed") or 0,
        tests_total=reply.get("tests_total") or 0,
        score=reply.get("score") or 0,
        max_score=reply.get("max_score"),
        test_results=tuple(map(read_case, reply.get("test_results") or ())),
        group_results=tuple(
            GroupResult(it["name"], it["verdict"], it["score"], it["max_score"]) for it in groups
        ),
        artifacts={it["name"]: base64.b64decode(it["content"]) for it in reply.get("artifacts") or ()},
    )


def read_case(reply: Mapping[str, Any]) -> CaseResult:
    return CaseResult(
        **run_fields(reply),
        name=reply["name"],
        points=reply["points"] or 0,
        truncated=bool(reply.get("truncated")),
        arguments=text(reply, "arguments") or None,
        expected=text(reply, "expected") or None,
        returned=text(reply, "returned") or None,
        judge_message=text(reply, "judge_message"),
    )


def read_problem(reply: Mapping[str, Any]) -> Problem:
    return Problem(
        id=reply["id"],
        version=str(reply["version"]),
        name=reply["name"],
        state=reply.get("state", "ready"),
        state_message=reply.get("state_message") or "",
        warnings=tuple(reply.get("warnings") or ()),
        tests_total=reply["tests_total"] or 0,
        tests_hidden=reply["tests_hidden"] or 0,
        max_score=reply["max_score"],
        raw=reply,
    )


def read_language(reply: Mapping[str, Any]) -> Language:
    return Language(reply["id"], reply["name"], reply["slug"], tuple(reply["aliases"]), reply["version"])


def run_fields(reply: Mapping[str, Any]) -> dict[str, Any]:
    stdout = base64.b64decode(reply.get("stdout") or "")
    return {
        **{key: reply.get(key) for key in ("verdict", "exit_code", "exit_signal", "memory")},
        **{key: float(reply[key]) if reply.get(key) else None for key in ("time", "wall_time")},
        "message": text(reply, "message"),
        "stdout": stdout.decode(errors="replace"),
        "stdout_bytes": stdout,
        "stderr": text(reply, "stderr"),
        "raw": reply,
    }


def text(reply: Mapping[str, Any], key: str) -> str:
    return base64.b64decode(reply.get(key) or "").decode(errors="replace")
