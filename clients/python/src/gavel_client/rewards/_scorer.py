"""Scores a completion against a problem's tests."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from .. import _json
from .._batches import DEFAULT_CONCURRENCY, in_threads
from .._client import Client
from .._errors import NotJudged, Refused
from .._results import NOT_THE_PROGRAMS_DOING, Result, Verdict
from . import _requests
from ._completions import Completion, extract_code
from ._connections import connections
from ._formats import BadTests, Tests, expects_nothing, read_tests

# This is the server's limit for a function's source. No solution comes near it.
MAX_CODE_BYTES = 256 << 10
# The server takes no smaller `total_time_limit`.
LEAST_TOTAL_TIME = 1
TEST_ATTRIBUTES = {"test_cases", "function", "test_suite"}


@dataclass(frozen=True)
class Score:
    reward: float
    """From 0 to 1."""
    verdict: Verdict | Literal["no_code"]
    """That of the first case that failed."""
    message: str = ""
    results: tuple[Result, ...] = field(default=(), repr=False)
    """The server's result: one, unless there was no code or the tests did not fit in one request."""


@dataclass(frozen=True, kw_only=True)
class Scorer:
    """Turns completions into rewards. It holds only its options, so it can be pickled and shared."""

    url: str | None = None
    """Default: `$GAVEL`, else `http://127.0.0.1:2358`."""
    api_key: str | None = field(default=None, repr=False)
    """Default: `$GAVEL_TOKEN`."""
    client: Client | None = field(default=None, repr=False)
    """Used in place of `url`, `api_key` and `retry_for`. A scorer that has one cannot be pickled."""
    language: str = "python"
    partial_credit: bool = False
    """Gives the share of the cases that pass. Otherwise the reward is 1 if all do, and else 0."""
    cpu_time_limit: float | None = None
    """Seconds for each case. Default: 6, or the server's maximum if that is less."""
    total_time_limit: float = 60
    """Seconds of wall time for all of a completion's cases."""
    memory_limit: int | None = None
    """Kilobytes. Default: the server's maximum."""
    tolerance: float = 1e-6
    """How far a number that is not whole may be off, absolutely or relatively."""
    concurrency: int = DEFAULT_CONCURRENCY
    """The most completions that this process has judged at once, however many threads ask."""
    retry_for: float = 120
    """The seconds for which the server's trouble is retried."""

    def __post_init__(self) -> None:
        # A trainer's settings may hold the text "false", which Python takes for true.
        if not isinstance(self.partial_credit, bool):
            raise TypeError(f"partial_credit must be True or False, not {self.partial_credit!r}")
        if self.total_time_limit < LEAST_TOTAL_TIME:
            raise ValueError(f"total_time_limit must be at least {LEAST_TOTAL_TIME}")

    def score(self, completion: Completion, tests: object) -> Score:
        """Whatever the program does is a score. `NotJudged` is the server's trouble, or that of the tests.

        `tests` is anything that `read_tests` takes.
        """
        connection = connections.to(self.client or (self.url, self.api_key, self.retry_for), self.concurrency)
        # Tests can take hundreds of megabytes, so they too are read only a few at a time.
        with connection.slots:
            read = read_tests(tests)
            code = extract_code(completion, self.language, read.function_name)
            if not code.strip():
                return Score(0.0, "no_code", "The completion has no code")
            if len(code.encode(errors="replace")) > MAX_CODE_BYTES:
                return Score(0.0, "no_code", f"The code is larger than {MAX_CODE_BYTES >> 10} KB")
            attributes = _requests.limits(read, connection.config(), self.cpu_time_limit, self.memory_limit)
            attributes |= _requests.judging(read, self.tolerance)
            score = self._judge(connection.client, code, read, attributes)
            if read.were_unwrapped and score.reward < 1 and returned_list_of_one(score.results[0]):
                cases: list[Any] = [{**case, "expected": [case["expected"]]} for case in read.cases]
                other = self._judge(connection.client, code, replace(read, cases=cases), attributes)
                return max(score, other, key=lambda it: it.reward)
            return score

    def score_many(
        self, samples: Iterable[tuple[Completion, object]], *, progress: bool | None = None
    ) -> list[Score | NotJudged]:
        """Scores pairs of a completion and its tests, in order. One that is not judged stops no other."""

        def score(sample: tuple[Completion, object]) -> Score | NotJudged:
            try:
                return self.score(*sample)
            except NotJudged as error:
                # Its frames would keep the tests in memory until the batch ends.
                return error.with_traceback(None)

        return in_threads(score, samples, self.concurrency, progress)

    def _judge(self, client: Client, code: str, tests: Tests, attributes: Mapping[str, Any]) -> Score:
        results: list[Result] = []
        time_left = self.total_time_limit
        for part in _requests.parts(tests.cases):
            if time_left < LEAST_TOTAL_TIME:
                return self._add_up(tests, results, is_out_of_time=True)
            request = {**attributes, "store": False}
            if "test_suite" not in attributes:
                request |= {"total_time_limit": time_left, "stop_on_failure": not self.partial_credit}
            if part:
                request["test_cases"] = part
            result = judged(client, self.language, code, request)
            results.append(result)
            time_left -= sum(case.wall_time or 0 for case in result.test_results)
            if result.verdict == "compile_error" or not (result.ok or self.partial_credit):
                break
        return self._add_up(tests, results, is_out_of_time=False)

    def _add_up(self, tests: Tests, results: list[Result], is_out_of_time: bool) -> Score:
        earned = sum(result.score for result in results)
        failed = next((result for result in results if not result.ok), None)
        if failed is None and not is_out_of_time and all(it.score >= (it.max_score or 0) for it in results):
            return Score(1.0, "accepted", "", tuple(results))

        most = sum(case.get("points", 1) for case in tests.cases) or results[0].max_score
        reward = earned / most if self.partial_credit and most and did_something(tests, results) else 0.0
        if failed is not None and failed.verdict is not None:
            return Score(reward, failed.verdict, failed.message or failed.compile_output, tuple(results))
        if is_out_of_time:
            return Score(reward, "time_limit_exceeded", "The cases used up total_time_limit", tuple(results))
        return Score(reward, "accepted", "The checker gave only a part of the points", tuple(results))


def judged(client: Client, language: str, code: str, attributes: Any) -> Result:
    try:
        result = client.judge(language, code, **attributes)
    except Refused as refusal:
        if refusal.status == 413 or (refusal.complaints and refusal.complaints.keys() <= TEST_ATTRIBUTES):
            raise BadTests(f"the server refuses the tests: {refusal}") from None
        raise
    if not result.judged:
        cause = next(it for it in (*result.test_results, result) if it.verdict in NOT_THE_PROGRAMS_DOING)
        raise NotJudged(f"the verdict is {cause.verdict}: {cause.message or result.message}")
    return result


def did_something(tests: Tests, results: list[Result]) -> bool:
    """A program earns no share for passing only the cases that expect nothing."""
    if all(map(expects_nothing, tests.cases)):
        # A checker, a suite or a stored problem decides here.
        return True
    outcomes = (case for result in results for case in result.test_results)
    return any(
        outcome.ok and not expects_nothing(case) for case, outcome in zip(tests.cases, outcomes, strict=False)
    )


def returned_list_of_one(result: Result) -> bool:
    """Whether the first wrong value suggests that the lists around the expected values were meant."""
    returned = next((it.returned for it in result.test_results if it.verdict == "wrong_answer"), None) or ""
    try:
        return returned.startswith("[") and len(_json.loads(returned)) == 1
    except ValueError:
        # The server has cut the value.
        return True
