"""The scorer in the forms that verl and TRL call."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from .._errors import NotJudged
from .._retry import log
from ._completions import Completion
from ._formats import COLUMNS, LIVE_CODE_BENCH_COLUMNS, OWN_ATTRIBUTES
from ._scorer import Score, Scorer

# verl adds these to every call when a reward model is served too.
ADDED_BY_VERL = ("reward_router_address", "reward_model_tokenizer")
TEST_COLUMNS = (*COLUMNS, *LIVE_CODE_BENCH_COLUMNS, "inputs", "test_suite")
COLUMNS_BESIDE_TESTS = ("outputs", "fn_name", "metadata", *OWN_ATTRIBUTES)


def compute_score(
    data_source: object,
    solution_str: str,
    ground_truth: object,
    extra_info: object = None,
    *,
    not_judged: float | None = None,
    **options: Any,
) -> float:
    """verl's reward for one rollout. `options` are those of `Scorer`, and come from its `reward_kwargs`.

    verl cannot leave a sample out, so one that is not judged raises `NotJudged`, or gets `not_judged`.
    """
    try:
        return scorer_for_verl(options).score(solution_str, ground_truth).reward
    except NotJudged as error:
        return rewards_for_verl([error], not_judged)[0]


def compute_score_batch(
    data_sources: object,
    solution_strs: Iterable[str],
    ground_truths: Iterable[object],
    extra_infos: object = None,
    *,
    not_judged: float | None = None,
    **options: Any,
) -> list[float]:
    """The same for verl's `batch` reward manager. The rollouts are judged side by side."""
    samples = zip(solution_strs, ground_truths, strict=True)
    return rewards_for_verl(scorer_for_verl(options).score_many(samples, progress=False), not_judged)


def scorer_for_verl(options: dict[str, Any]) -> Scorer:
    return Scorer(**{name: value for name, value in options.items() if name not in ADDED_BY_VERL})


def rewards_for_verl(scores: Sequence[Score | NotJudged], not_judged: float | None) -> list[float]:
    rewards = []
    for score in scores:
        if isinstance(score, Score):
            rewards.append(score.reward)
        elif not_judged is None:
            raise score
        else:
            rewards.append(float(not_judged))
    warn_of_unjudged(scores)
    return rewards


@dataclass(frozen=True, kw_only=True)
class CodeReward(Scorer):
    """A reward function for TRL, with the options of `Scorer`.

    TRL passes each column of the data set as a keyword, and APPS has one named `url`. That is why the
    options are given here, and not with the call.
    """

    column: str | None = None
    """The column that has the tests. Default: those that `read_tests` knows."""

    @property
    def __name__(self) -> str:
        """TRL logs the reward under this name."""
        return "code_reward"

    def __call__(
        self, prompts: object = None, completions: Sequence[Completion] = (), **columns: Any
    ) -> list[float | None]:
        """A sample that is not judged gets None, which TRL leaves out."""
        samples = zip(completions, self._tests_in(columns, len(completions)), strict=True)
        scores = self.score_many(samples, progress=False)
        warn_of_unjudged(scores)
        if callable(log_metric := columns.get("log_metric")) and scores:
            log_metric("gavel/not_judged", sum(isinstance(it, NotJudged) for it in scores) / len(scores))
        return [score.reward if isinstance(score, Score) else None for score in scores]

    def _tests_in(self, columns: dict[str, Any], count: int) -> Iterable[object]:
        if self.column in columns:
            return list(columns[self.column])
        if self.column is None and any(name in columns for name in TEST_COLUMNS):
            names = [name for name in (*TEST_COLUMNS, *COLUMNS_BESIDE_TESTS) if name in columns]
            return [{name: columns[name][index] for name in names} for index in range(count)]
        wanted = self.column or f"{', '.join(TEST_COLUMNS)}; name yours with CodeReward(column=...)"
        raise TypeError(f"the data set has no column of tests. It needs one of: {wanted}")


code_reward = CodeReward()
"""TRL's reward function, with the default options."""


def warn_of_unjudged(scores: Sequence[Score | NotJudged]) -> None:
    if errors := [score for score in scores if isinstance(score, NotJudged)]:
        log.warning(
            "%d of %d completions were not judged. The first: %s", len(errors), len(scores), errors[0]
        )
