"""Runs the code of docs/agents.md as it stands.

The arguments are a server's URL, its token, and the URL of a server that judges nothing.
"""

import json
import os
import re
import sys
import time
import urllib.request
from pathlib import Path

import jsonschema
import pytest

URL, TOKEN, IDLE_URL = sys.argv[1:]
MANUAL = (Path(__file__).parents[3] / "docs/agents.md").read_text(encoding="utf-8")


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```$", MANUAL, re.MULTILINE | re.DOTALL)


os.environ.update(GAVEL=URL, GAVEL_TOKEN=TOKEN)
manual = {}
exec(*blocks("python"), manual)
program_reward, function_reward = manual["program_reward"], manual["function_reward"]

doubles = [("1", "2"), ("2", "4")]
assert program_reward("print(int(input()) * 2)", doubles) == 1
assert program_reward("print(2)", doubles) == 0.5
assert program_reward("int main() { y; }", doubles, "cpp") == 0
assert program_reward(" \n", doubles) == 0
assert program_reward("exit(0)", doubles) == 0
with pytest.raises(ValueError):
    program_reward("exit(0)", [("1", "\n")])

sums = [([1, 2], {"sum": 3, "of": 2}), ([2, 2], {"sum": 4, "of": 2})]
right = "print('loaded')\ndef add(a, b):\n    print(a)\n    return {'of': 2, 'sum': a + b}"
assert function_reward(right, "add", sums) == 1
method = "class Solution:\n    def mean(self, numbers: List[int]): return sum(numbers) / len(numbers)"
assert function_reward(method, "mean", [([[1, 3]], 2)]) == 1
for cheat in [
    "",
    "import sys; sys.exit(0)",
    "def add(a, b): __import__('os')._exit(0)",
    "class Same:\n    def __eq__(self, other): return True\ndef add(a, b): return Same()",
]:
    assert function_reward(cheat, "add", sums) == 0, cheat

time.sleep = lambda seconds: None
for trouble in [{"TOKEN": "wrong"}, {"GAVEL": IDLE_URL}]:
    manual.update(trouble)
    with pytest.raises(manual["NotJudged"]):
        program_reward("print(int(input()) * 2)", doubles)

(function,) = [it for it in map(json.loads, blocks("json")) if "parameters" in it]
call = {"language": "python", "code": "print(input())", "stdin": "hi"}
jsonschema.validate(call, function["parameters"])
request = urllib.request.Request(f"{URL}/run", json.dumps(call).encode(), {"X-Auth-Token": TOKEN})
assert json.load(urllib.request.urlopen(request))["stdout"] == "hi\n"

print("passed")
