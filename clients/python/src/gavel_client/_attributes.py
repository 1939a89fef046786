"""What a submission may have, under the HTTP API's names, and how it is sent."""

from __future__ import annotations

import base64
import difflib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypedDict

from . import _json

Text = str | bytes
Files = Mapping[str, Text] | Sequence[Mapping[str, str]]
"""Contents by path, or the API's own list of `{name, content, encoding}`."""


class Case(TypedDict, total=False):
    """A program's case has `stdin` and `expected_output`. A function's has `arguments` and `expected`."""

    stdin: Text
    expected_output: Text
    command_line_arguments: str
    files: Files
    arguments: Sequence[Any]
    calls: Sequence[Sequence[Any]]
    expected: Any
    name: str
    group: str
    points: float
    hidden: bool


class Suite(TypedDict, total=False):
    """Unit tests, in a framework such as pytest or JUnit."""

    framework: str
    files: Files
    solution_file: str
    tests: Sequence[Mapping[str, Any]]
    hidden: bool


class Attributes(TypedDict, total=False):
    """Times are in seconds, and sizes in kilobytes."""

    stdin: Text
    expected_output: Text
    output_files: Sequence[str]

    test_cases: Sequence[Case]
    function: str | Mapping[str, Any]
    test_suite: Suite
    problem: str
    checker: Mapping[str, Any]
    interactor: Mapping[str, Any]
    stop_on_failure: bool
    share_process: bool

    files: Files
    additional_files: Text
    compiler_options: str
    command_line_arguments: str
    optimize: bool
    redirect_stderr_to_stdout: bool
    enable_network: bool
    number_of_runs: int

    cpu_time_limit: float
    cpu_extra_time: float
    wall_time_limit: float
    total_time_limit: float
    memory_limit: int
    stack_limit: int
    max_processes_and_or_threads: int
    max_file_size: int
    enable_per_process_and_thread_time_limit: bool
    enable_per_process_and_thread_memory_limit: bool

    labels: Mapping[str, str]
    callback_url: str
    store: bool


class Submission(Attributes):
    """An item of a batch."""

    language: str | int
    source_code: Text


TEXTS = ("source_code", "stdin", "expected_output", "starter")


def submission_body(submission: Mapping[str, Any]) -> bytes:
    """The body for `base64_encoded=true`, without which a program's output could make the reply an error."""
    # The server ignores unknown attributes, so a misspelt `test_cases` would let every program pass.
    for name in submission.keys() - Submission.__annotations__.keys():
        nearest = difflib.get_close_matches(name, Submission.__annotations__, 1)
        hint = f"; the nearest is {nearest[0]}" if nearest else ""
        raise TypeError(f"{name} is not an attribute of a submission{hint}")
    body = encoded(submission, in_base64=True)
    if isinstance(body.get("additional_files"), bytes):
        body["additional_files"] = to_base64(body["additional_files"])
    return _json.dumps(body)


def problem_body(problem: Mapping[str, Any]) -> tuple[bytes, bool]:
    """The body, and whether its texts are in Base64. They are only if some are bytes, as it adds a third."""
    in_base64 = any(isinstance(part.get(key), bytes) for part in parts_of(problem) for key in TEXTS)
    return _json.dumps(encoded(problem, in_base64)), in_base64


def parts_of(whole: Mapping[str, Any]) -> Iterator[Mapping[str, Any]]:
    nested = [whole.get("checker"), whole.get("interactor")]
    nested += [*(whole.get("test_cases") or ()), *(whole.get("solutions") or ())]
    return (part for part in nested if isinstance(part, Mapping))


def encoded(part: Any, in_base64: bool) -> Any:
    """Copies a submission, a problem or a part of one. What has a wrong shape is the server's to refuse."""
    if not isinstance(part, Mapping):
        return part
    copy = dict(part)
    for key, value in part.items():
        if value is None:
            continue
        if key in TEXTS and in_base64:
            if not isinstance(value, str | bytes):
                raise TypeError(f"{key} must be str or bytes, not {type(value).__name__}")
            copy[key] = to_base64(value)
        elif key == "files" and isinstance(value, Mapping):
            copy[key] = [file(name, content) for name, content in value.items()]
        elif key in ("checker", "interactor", "test_suite"):
            copy[key] = encoded(value, in_base64)
        elif key in ("test_cases", "solutions") and not isinstance(value, str | Mapping):
            copy[key] = [encoded(item, in_base64) for item in value]
        elif key == "languages" and isinstance(value, Mapping):
            copy[key] = {name: encoded(rules, in_base64) for name, rules in value.items()}
    return copy


def file(name: str, content: Text) -> dict[str, str]:
    if isinstance(content, str):
        return {"name": name, "content": content}
    return {"name": name, "content": to_base64(content), "encoding": "base64"}


def to_base64(text: Text) -> str:
    # A model's completion can hold half of a surrogate pair, which UTF-8 cannot.
    return base64.b64encode(text.encode(errors="replace") if isinstance(text, str) else text).decode()
