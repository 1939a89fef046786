"""How completions and data sets are read."""

import base64
import json
import pickle
import random
import zlib

import numpy
import pytest

from gavel_client.rewards import BadTests, extract_code, has_tests, read_tests

CODE = "if True:\n    print(1)"
FENCED = f"```python\n{CODE}\n```"


@pytest.mark.parametrize(
    "completion",
    [
        CODE,
        FENCED,
        "\ufeff" + FENCED.replace("\n", "\r\n"),
        f"A draft:\n```python\nprint(0)\n```\nBetter:\n{FENCED}\nDone.",
        f"{FENCED}\nIt prints:\n```\n1\n```\nRun it with:\n```bash\npython a.py\n```",
        f"```\n{CODE}\n```\n```text\n1\n```",
        f"```py\n{CODE}\n```\n```\n1\n```",
        f"```Python title=a.py\n{CODE}\n```\n```cpp\nint main() {{}}\n```",
        f"<think>```python\nprint(0)\n</think>{FENCED}",
        f"```python\nprint(0)\n```</think>\n<answer>\n{CODE}\n</answer>",
        f"<answer>```python\n{CODE}```</answer>",
        f"I put it between ```python and ``` as asked: \n{FENCED}",
        f"Here it is: {FENCED}",
        "1. The code:\n" + "\n".join("   " + line for line in FENCED.split("\n")),
        f"```python\n{CODE}",
        f"Here it is:\n```\n{CODE}",
        f"{FENCED}\nOr else:\n```python\nprint(",
        f"{CODE}\n```",
        f"{CODE}\n```\nThis prints 1.",
        [{"role": "assistant", "content": FENCED}],
        [{"role": "assistant", "content": [{"type": "text", "text": FENCED}]}],
        [
            {"role": "assistant", "content": FENCED},
            {"role": "assistant", "content": None, "tool_calls": [{}]},
            {"role": "tool", "content": "```python\nprint(0)\n```"},
        ],
    ],
)
def test_the_code_is_found(completion):
    assert extract_code(completion).strip() == CODE


@pytest.mark.parametrize(
    "completion", ["", [], f"<think>{FENCED}", f"<think>{FENCED}</think>", "```python\n```"]
)
def test_there_may_be_no_code(completion):
    assert extract_code(completion).strip() == ""


def test_the_block_that_defines_the_function_beats_an_example():
    completion = "```python\ndef two_sum(): pass\n```\n```python\nprint(two_sum())\n```"
    assert extract_code(completion, function="twoSum") == "def two_sum(): pass"
    assert extract_code("```bash\necho 1\n```", "bash") == "echo 1"


def test_any_code_comes_back_from_a_fence():
    pieces = ["x", " ", "\n", "\nx", "`", "```", "'", "python", "\u2028", "\\"]
    chance = random.Random(1)
    for _ in range(2000):
        noise = "".join(chance.choices(pieces, k=chance.randrange(12)))
        extract_code(noise)
        code = "x" + noise.replace("`", "`'").replace("\n ", "\nx") + "x"
        assert extract_code(f"So:\n```python\n{code}\n```\nDone.") == code


def packed(value):
    return base64.b64encode(zlib.compress(pickle.dumps(value))).decode()


STREAMS = {"inputs": ["2\n3 4\n"], "outputs": ["7\n"]}
ENTRIES = [{"input": "2\n3 4\n", "output": "7\n", "testtype": "stdin"}]


@pytest.mark.parametrize(
    "source",
    [
        STREAMS,
        json.dumps(STREAMS),
        "\ufeff" + json.dumps(STREAMS),
        json.dumps(json.dumps(STREAMS)),
        packed(json.dumps(STREAMS)),
        {**STREAMS, "fn_name": None},
        {"inputs": [["2", "3 4"]], "outputs": [["7"]]},
        {"inputs": [[2, [3, 4]]], "outputs": [[7]]},
        {"inputs": ["\ufeff2\r\n3 4\r\n"], "outputs": ["7\r\n"]},
        {"inputs": numpy.array([numpy.array(["2", "3 4"])]), "outputs": numpy.array(["7\n"])},
        {"question": "Add.", "problem": "Add.", "input_output": json.dumps(STREAMS), "tests": None},
        {"reward_model": {"style": "rule", "ground_truth": json.dumps(STREAMS)}},
        {"verification_info": {"language": "python", "test_cases": [{**ENTRIES[0], "fn_name": None}]}},
        ENTRIES,
        {"public_test_cases": json.dumps(ENTRIES), "private_test_cases": "[]", "metadata": "{}"},
        {"public_test_cases": "[]", "private_test_cases": packed(json.dumps(ENTRIES)), "metadata": "{}"},
        {"test_cases": [{"stdin": "2\n3 4\n", "expected_output": "7\n", "expected": None}]},
    ],
)
def test_cases_on_standard_input_are_read(source):
    tests = read_tests(source)
    assert (tests.cases, tests.attributes) == ([{"stdin": "2\n3 4\n", "expected_output": "7\n"}], {})


CALLS = [{"input": '[1, 2]\n"a"', "output": '"b"', "testtype": "functional"}]


@pytest.mark.parametrize(
    "source",
    [
        {"fn_name": "f", "inputs": [[[1, 2], "a"]], "outputs": ["b"]},
        {"fn_name": "f", "inputs": [[[1, 2], "a"]], "outputs": [["b"]]},
        {"fn_name": "f", "inputs": ['[1, 2]\n"a"\n'], "outputs": ['"b"']},
        {"public_test_cases": json.dumps(CALLS), "metadata": '{"func_name": "f"}'},
        [{**CALLS[0], "metadata": {"func_name": "f"}}],
        [{"type": "function_call", "fn_name": "f", "input": [[1, 2], "a"], "output": ["b"]}],
        {"function": "f", "test_cases": [{"arguments": [[1, 2], "a"], "expected": "b"}]},
    ],
)
def test_calls_are_read(source):
    tests = read_tests(source)
    assert (tests.cases, tests.attributes) == (
        [{"arguments": [[1, 2], "a"], "expected": "b"}],
        {"function": "f"},
    )


def test_a_list_of_one_stays_where_other_answers_are_longer():
    tests = read_tests({"fn_name": "f", "inputs": [[1], [2]], "outputs": [[1], [1, 2]]})
    assert [case["expected"] for case in tests.cases] == [[1], [1, 2]]


class CallsAFunction:
    def __reduce__(self):
        return print, ("the pickle ran",)


@pytest.mark.parametrize(
    ("source", "words"),
    [
        (None, "there are none"),
        ({"input_output": ""}, "there are none"),
        ({"inputs": [], "outputs": []}, "there are none"),
        ({"inputs": ["1"], "outputs": []}, "1 inputs and 0 outputs"),
        ({"inputs": ["1"], "outputs": [" \n"]}, "a program that does nothing would pass"),
        ({"fn_name": "f", "inputs": [[1]], "outputs": [[None]]}, "a program that does nothing would pass"),
        ('{"fn_name": "f", "inputs": [[1]], "outputs": [NaN]}', "cannot be sent"),
        ({"fn_name": "f", "inputs": ["n = 1"], "outputs": ["1"]}, "not JSON: 'n = 1'"),
        ({"assert_case": ["assert f()"]}, "but found assert_case"),
        ({"tests": ["assert f()"]}, "assert statements are not read"),
        (CALLS, "its name is missing"),
        ("42", "of the type int"),
        ("{", "not JSON"),
        ("[" * 100_000, "not JSON"),
        ("eat", "neither JSON nor"),
        (packed(CallsAFunction()), "names builtins.print"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_unusable_tests_are_refused_with_the_cause(source, words):
    assert not has_tests(source)
    with pytest.raises(BadTests, match=words):
        read_tests(source)


def test_any_value_is_read_or_refused():
    keys = ["inputs", "outputs", "fn_name", "input", "output", "test_cases", "public_test_cases", "metadata"]
    keys += ["stdin", "expected_output"]
    chance = random.Random(1)

    def value(depth):
        kind = chance.randrange(4 if depth else 1)
        if kind == 0:
            return chance.choice([None, 1, 0.5, True, "", "1", "f", "[1]", "{}", "{"])
        if kind == 1:
            return [value(depth - 1) for _ in range(chance.randrange(3))]
        return {key: value(depth - 1) for key in chance.sample(keys, chance.randrange(4))}

    assert {has_tests(value(3)) for _ in range(10_000)} == {True, False}
