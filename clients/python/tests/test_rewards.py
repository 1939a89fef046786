"""Rewards from a real server, asked for in the ways that verl and TRL ask."""

import importlib
import json
import multiprocessing
import pickle
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial

import numpy
import pytest
from relay import answers, loses_the_reply, passes
from test_reading import packed

from gavel_client import Refused
from gavel_client.rewards import BadTests, CodeReward, NotJudged, Scorer, code_reward, compute_score

PROGRAM_TESTS = json.dumps({"inputs": ["1\n", "2\n", "3\n"], "outputs": ["2\n", "4\n", "6\n"]})
FUNCTION_TESTS = json.dumps({"fn_name": "double", "inputs": [[1], [2], [3]], "outputs": [[2], [4], [6]]})
PROGRAM, FUNCTION = "print(int(input()) * 2)", "def double(n): return n * 2"
# The code, its tests, and its verdict.
SAMPLES = [
    (PROGRAM, PROGRAM_TESTS, "accepted"),
    ("print(2)", PROGRAM_TESTS, "wrong_answer"),
    ("while True: pass", PROGRAM_TESTS, "time_limit_exceeded"),
    ("import sys; sys.exit(0)", PROGRAM_TESTS, "wrong_answer"),
    (FUNCTION, FUNCTION_TESTS, "accepted"),
    ("def double(n): return 2", FUNCTION_TESTS, "wrong_answer"),
    ("def double(n):\n    while True: pass", FUNCTION_TESTS, "time_limit_exceeded"),
    ("def double(n): print(n * 2, flush=True); __import__('os')._exit(0)", FUNCTION_TESTS, "runtime_error"),
]
COMPLETIONS = [f"<think>Twice.</think>Here:\n```python\n{code}\n```" for code, _, _ in SAMPLES]
TRUTHS = [tests for _, tests, _ in SAMPLES]
REWARDS = [float(verdict == "accepted") for _, _, verdict in SAMPLES]
# Each hang costs this much CPU time.
SHORT = {"cpu_time_limit": 0.5}


def loaded_by_verl(name, **reward_kwargs):
    """verl imports the module of a `pkg://` path, and binds the `reward_kwargs` of its settings."""
    return partial(getattr(importlib.import_module("gavel_client.rewards"), name), **reward_kwargs)


def test_verl_calls_for_each_rollout_from_threads(relay):
    reward = loaded_by_verl("compute_score", url=relay.url, concurrency=2, **SHORT)

    def call(completion, truth):
        more = {
            "extra_info": {"num_turns": None},
            "reward_router_address": "x",
            "reward_model_tokenizer": None,
        }
        return reward(data_source="apps", solution_str=completion, ground_truth=truth, **more)

    with ThreadPoolExecutor(8) as threads:
        rewards = list(threads.map(call, COMPLETIONS, TRUTHS))
    assert rewards == REWARDS and {type(it) for it in rewards} == {float}
    assert len(relay.posts) == len(SAMPLES) and relay.most_under_way <= 2


def test_verls_prime_manager_calls_by_position_from_forked_processes():
    reward = loaded_by_verl("compute_score", **SHORT)
    assert reward("taco", PROGRAM, PROGRAM_TESTS, None) == 1
    with ProcessPoolExecutor(2, multiprocessing.get_context("fork")) as processes:
        assert list(processes.map(reward, ["taco"] * 8, COMPLETIONS, TRUTHS, [None] * 8)) == REWARDS
        assert isinstance(processes.submit(reward, "taco", PROGRAM, "", None).exception(), BadTests)


def test_verls_batch_manager_passes_arrays():
    reward = loaded_by_verl("compute_score_batch", **SHORT)
    sources, extras = numpy.array(["apps"] * 8, dtype=object), numpy.array([{}] * 8)
    assert (
        reward(data_sources=sources, solution_strs=COMPLETIONS, ground_truths=TRUTHS, extra_infos=extras)
        == REWARDS
    )


def test_trl_passes_chats_and_every_column():
    reward, metrics = pickle.loads(pickle.dumps(CodeReward(**SHORT))), {}
    rewards = reward(
        prompts=[[{"role": "user", "content": "Double it."}]] * 9,
        completions=[[{"role": "assistant", "content": it}] for it in [*COMPLETIONS, PROGRAM]],
        completion_ids=[[1, 2]] * 9,
        input_output=[*TRUTHS, ""],
        url=["a column of APPS"] * 9,
        memory_limit=["256 megabytes"] * 9,
        trainer_state=object(),
        log_metric=metrics.__setitem__,
    )
    assert rewards == [*REWARDS, None]
    assert (reward.__name__, metrics) == ("code_reward", {"gavel/not_judged": 1 / 9})


def test_trl_finds_live_code_benchs_columns_or_a_named_one():
    def entries(number):
        return json.dumps(
            [{"input": f"[{number}, 1]\n2", "output": str(number + 3), "testtype": "functional"}]
        )

    method = "class Solution:\n    def addAll(self, nums: List[int], k: int) -> int:\n        return "
    row = {
        "public_test_cases": entries(1),
        "private_test_cases": packed(entries(5)),
        "metadata": '{"func_name": "addAll"}',
    }
    columns = {name: [value] * 2 for name, value in row.items()}
    assert code_reward(prompts=["", ""], completions=[method + "sum(nums) + k", method + "4"], **columns) == [
        1,
        0,
    ]
    assert CodeReward(column="mine")(prompts=[""], completions=[PROGRAM], mine=[PROGRAM_TESTS]) == [1]
    with pytest.raises(TypeError, match="no column of tests"):
        code_reward(prompts=[""], completions=[PROGRAM], mine=[PROGRAM_TESTS])


def test_whatever_the_program_does_is_a_score():
    samples = [
        *SAMPLES,
        ("", PROGRAM_TESTS, "no_code"),
        ("#" * 300_000, FUNCTION_TESTS, "no_code"),
        ("I cannot solve this. \ud83d\0", PROGRAM_TESTS, "compile_error"),
        ("while True: print('x' * 99999)", PROGRAM_TESTS, "output_limit_exceeded"),
        ("import os; os.write(1, b'\\xff')", PROGRAM_TESTS, "wrong_answer"),
        (
            "class Any:\n    def __eq__(self, _): return True\ndef double(n): return Any()",
            FUNCTION_TESTS,
            "wrong_answer",
        ),
    ]
    scores = Scorer(**SHORT).score_many((code, tests) for code, tests, _ in samples)
    assert [(it.verdict, it.reward) for it in scores] == [(it, it == "accepted") for _, _, it in samples]
    greedy = Scorer(memory_limit=30_000).score("x = b'x' * 10**8", PROGRAM_TESTS)
    assert (greedy.verdict, greedy.reward) == ("memory_limit_exceeded", 0)


def test_the_limits_suit_training():
    scorer = Scorer()
    # Both are beyond the server's defaults, and within its maxima.
    assert (
        scorer.score(
            "x = b'x' * 140_000_000; print(x[:2_000_000].decode())",
            {"inputs": [""], "outputs": ["x" * 2_000_000]},
        ).reward
        == 1
    )
    with pytest.raises(BadTests, match="MAX_MAX_FILE_SIZE"):
        scorer.score(PROGRAM, {"inputs": [""], "outputs": ["x" * 5_000_000]})
    optimised = '```c++\n#include <stdio.h>\nint main() { printf("%d", __OPTIMIZE__); }\n```'
    scores = Scorer(language="cpp").score_many(
        (it, {"inputs": [""], "outputs": ["1"]}) for it in (optimised, "int main(")
    )
    assert [(it.verdict, it.reward) for it in scores] == [("accepted", 1), ("compile_error", 0)]
    slow = Scorer(partial_credit=True, total_time_limit=1).score(
        "__import__('time').sleep(999)", PROGRAM_TESTS
    )
    assert [it.verdict for it in slow.results[0].test_results] == [
        "time_limit_exceeded",
        "skipped",
        "skipped",
    ]


def test_partial_credit_is_the_share_of_cases_but_not_for_doing_nothing():
    score = Scorer(partial_credit=True).score
    assert (
        score("print(4)", PROGRAM_TESTS).reward
        == score("def double(n): return 6", FUNCTION_TESTS).reward
        == 1 / 3
    )
    some_blank = {"inputs": ["", "a", "b"], "outputs": ["", "a", "b"]}
    assert [score(it, some_blank).reward for it in ("exit()", "print(open(0).read().strip('b'))")] == [
        0,
        2 / 3,
    ]


@pytest.mark.parametrize(
    ("answer", "printed", "reward"),
    [
        ("1 2 \n\n", "1\n2", 1),
        ("0.333333", "0.3333333333", 1),
        ("0.333333", "0.3334", 0),
        ("123456789.25", "123456789.26", 1),
        ("0011", "11", 0),
        ("0.5 1000000000", "0.5 1000000001", 0),
    ],
)
def test_only_fractions_get_a_tolerance(answer, printed, reward):
    assert Scorer().score(f"print({printed!r})", {"inputs": [""], "outputs": [answer]}).reward == reward


@pytest.mark.parametrize(
    ("inputs", "outputs", "returned", "reward"),
    [
        ("[[1], [2]]", "[[1], [2]]", "x", 1),
        ("[[1], [2]]", "[[1], [2]]", "[x]", 1),
        ("[[1], [2]]", "[[1], [2]]", "[1]", 0),
        ("[[1], [2]]", "[[[1, 1]], [[2, 2]]]", "(x, x)", 1),
        ('[[{"1": [5], "2": []}]]', '[[{"3": 5}]]', "{sum(x): x[1][0]}", 1),
        ('[[{"01": 5}]]', "[5]", "x['01']", 1),
        ("[[5000]]", f"[[1{'0' * 5000}]]", "10 ** x", 1),
        ("[[5000]]", f"[[1{'0' * 5000}]]", "10 ** x + 1", 0),
    ],
    ids=lambda value: str(value)[:20],
)
def test_the_quirks_of_apps_and_taco(inputs, outputs, returned, reward):
    tests = f'{{"fn_name": "f", "inputs": {inputs}, "outputs": {outputs}}}'
    assert Scorer().score(f"def f(x): return {returned}", tests).reward == reward


def test_more_cases_than_a_request_holds_all_count():
    tests = {
        "fn_name": "double",
        "inputs": [[n] for n in range(1002)],
        "outputs": [2 * n for n in range(1002)],
    }
    scorer = Scorer(partial_credit=True, total_time_limit=3600)
    right, almost = scorer.score_many([(FUNCTION, tests), (FUNCTION + " % 2002", tests)])
    assert (right.reward, len(right.results)) == (1, 2)
    assert (almost.reward, almost.verdict) == (1001 / 1002, "wrong_answer")


def test_a_stored_problem_is_scored_by_its_points(gavel):
    cases = [{"stdin": "1", "expected_output": "2"}, {"stdin": "2", "expected_output": "4", "points": 3}]
    gavel.put_problem("double", {"test_cases": cases})
    scorer = Scorer(client=gavel, partial_credit=True)
    assert [scorer.score(it, {"problem": "double"}).reward for it in (PROGRAM, "print(4)")] == [1, 0.75]


def test_a_suite_is_scored_by_its_tests():
    def suite(text):
        return {"test_suite": {"framework": "pytest", "files": {"test_it.py": text}}}

    tests = suite(
        "from solution import *\ndef test_1(): assert double(1) == 2\ndef test_2(): assert double(2) == 4"
    )
    codes = [
        FUNCTION,
        "def double(n): return 2",
        "def double(n): __import__('os')._exit(0)",
        "import no_such_library",
    ]
    scores = Scorer(partial_credit=True).score_many((code, tests) for code in codes)
    assert [it.reward for it in scores] == [1, 0.5, 0, 0]
    with pytest.raises(NotJudged, match="suite is broken"):
        Scorer().score(FUNCTION, suite("def test_("))


def test_passing_trouble_changes_no_reward(relay):
    relay.faults += [passes, answers(503), loses_the_reply]
    assert compute_score("apps", PROGRAM, PROGRAM_TESTS, url=relay.url) == 1


def test_the_servers_trouble_is_never_a_reward(idle, caplog):
    options = {"url": idle.url, "retry_for": 0}
    with pytest.raises(NotJudged, match="MAX_WAIT_TIME"):
        compute_score("apps", PROGRAM, PROGRAM_TESTS, **options)
    assert compute_score("apps", PROGRAM, PROGRAM_TESTS, not_judged=0.5, **options) == 0.5
    assert CodeReward(**options)(prompts=[""], completions=[PROGRAM], tests=[PROGRAM_TESTS]) == [None]
    assert caplog.text.count("1 of 1 completions were not judged") == 2


def test_a_checker_that_fails_is_never_a_reward():
    checker = {
        "type": "program",
        "protocol": "icpc",
        "language": "bash",
        "source_code": "read n; exit $((n == 2 ? 43 : 1))",
    }
    with pytest.raises(NotJudged, match="judge_error"):
        Scorer(partial_credit=True).score(
            PROGRAM, {"test_cases": [{"stdin": "1"}, {"stdin": "2"}], "checker": checker}
        )
    with pytest.raises(BadTests, match="function must be"):
        Scorer().score(FUNCTION, {"fn_name": "not a name", "inputs": [[1]], "outputs": [2]})


def test_a_wrong_option_stops_the_training():
    for options, words in [
        ({"api_key": "wrong"}, "authentication failed"),
        ({"language": "klingon"}, "klingon"),
    ]:
        with pytest.raises(Refused, match=words):
            CodeReward(**options)(prompts=[""], completions=[PROGRAM], tests=[PROGRAM_TESTS])
    for options in [{"partial_credits": True}, {"partial_credit": "false"}]:
        with pytest.raises(TypeError, match="partial_credit"):
            compute_score("apps", PROGRAM, PROGRAM_TESTS, not_judged=0, **options)
