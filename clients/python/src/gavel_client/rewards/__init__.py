"""Rewards for code, in the forms that verl and TRL call."""

from .._errors import NotJudged
from ._completions import extract_code
from ._formats import BadTests, Tests, has_tests, read_tests
from ._scorer import Score, Scorer
from ._trainers import CodeReward, code_reward, compute_score, compute_score_batch

__all__ = [
    "BadTests",
    "CodeReward",
    "NotJudged",
    "Score",
    "Scorer",
    "Tests",
    "code_reward",
    "compute_score",
    "compute_score_batch",
    "extract_code",
    "has_tests",
    "read_tests",
]
