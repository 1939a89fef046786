"""Chooses the limits and the checker for a problem's tests, and divides tests that are too large."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from .. import _json
from .._attributes import Case
from ._formats import BadTests, Tests

DEFAULT_CPU_TIME = 6.0
# A right program must not run out of wall time because the trainer keeps the machine busy.
SPARE_WALL_TIME = 8
MAX_CASES = 1000
# In Base64 and with the source, this stays below the server's default of 64 MB for a request.
MAX_BYTES = 40 << 20
DECIMAL = re.compile(r"(?<!\S)[-+]?[0-9]*\.[0-9]+(?:[eE][-+]?[0-9]+)?(?!\S)")
WHOLE = re.compile(r"(?<!\S)[-+]?([0-9]+)(?!\S)")


def limits(
    tests: Tests, config: Mapping[str, Any], cpu_time: float | None, memory: int | None
) -> dict[str, Any]:
    """Defaults are fitted to the server's `config`. What the caller chose is the server's to refuse."""
    if "problem" in tests.attributes:
        return {}
    most_cpu_time = config["max_cpu_time_limit"]
    # A suite's limits are for all of its tests together.
    cpu_time = cpu_time or (min(DEFAULT_CPU_TIME, most_cpu_time) if tests.cases else most_cpu_time)
    most_output = config["max_max_file_size"]
    for index, case in enumerate(tests.cases):
        if len(case.get("expected_output", "")) > most_output * 1024:
            raise BadTests(
                f"case {index} expects more output than MAX_MAX_FILE_SIZE, {most_output} KB, allows"
            )
    return {
        "cpu_time_limit": cpu_time,
        "cpu_extra_time": 0,
        "wall_time_limit": min(2 * cpu_time + SPARE_WALL_TIME, config["max_wall_time_limit"]),
        "memory_limit": memory or config["max_memory_limit"],
        "stack_limit": config["max_stack_limit"],
        "max_processes_and_or_threads": config["max_max_processes_and_or_threads"],
        "max_file_size": most_output,
    }


def judging(tests: Tests, tolerance: float) -> dict[str, Any]:
    """The attributes that say how the cases are built, run and compared."""
    if not tests.cases:
        return dict(tests.attributes)
    chosen: dict[str, Any] = {"optimize": True}
    if "function" in tests.attributes:
        checker = {"type": "json", "absolute_tolerance": tolerance, "relative_tolerance": tolerance}
        chosen |= {"share_process": True, "checker": checker}
    elif "interactor" not in tests.attributes:
        chosen["checker"] = token_checker(tests.cases, tolerance)
    return chosen | dict(tests.attributes)


def token_checker(cases: Sequence[Case], tolerance: float) -> dict[str, Any]:
    answers = [case.get("expected_output", "") for case in cases]
    texts = [answer if isinstance(answer, str) else answer.decode(errors="replace") for answer in answers]
    # With any tolerance, tokens are compared as numbers, and the bit string 0011 would equal 11.
    if not any("." in text and DECIMAL.search(text) for text in texts):
        return {"type": "tokens"}
    checker = {"type": "tokens", "absolute_tolerance": tolerance}
    # A relative tolerance would let a large whole number be off by one.
    if all(float(whole[1]) * tolerance < 1 for text in texts for whole in WHOLE.finditer(text)):
        checker["relative_tolerance"] = tolerance
    return checker


def parts(cases: Sequence[Case]) -> Iterator[Sequence[Case]]:
    """Divides the cases among as few requests as can hold them, which is almost always one."""
    start = total = 0
    for index, case in enumerate(cases):
        size = size_of(case)
        if index > start and (index - start == MAX_CASES or total + size > MAX_BYTES):
            yield cases[start:index]
            start, total = index, 0
        total += size
    yield cases[start:]


def size_of(case: Case) -> int:
    if "arguments" in case or "calls" in case:
        return len(_json.dumps([case.get("arguments"), case.get("calls"), case.get("expected")]))
    texts = (case.get("stdin", ""), case.get("expected_output", ""))
    return sum(len(it) if isinstance(it, bytes) or it.isascii() else 4 * len(it) for it in texts)
