"""Calls the function that docs/agents.md defines for a model.

The arguments are a server's URL and its token.
"""

import json
import re
import sys
import urllib.request
from pathlib import Path

import jsonschema

URL, TOKEN = sys.argv[1:]
MANUAL = (Path(__file__).parents[3] / "docs/agents.md").read_text(encoding="utf-8")


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```$", MANUAL, re.MULTILINE | re.DOTALL)


(function,) = [it for it in map(json.loads, blocks("json")) if "parameters" in it]
call = {"language": "python", "code": "print(input())", "stdin": "hi"}
jsonschema.validate(call, function["parameters"])
request = urllib.request.Request(f"{URL}/run", json.dumps(call).encode(), {"X-Auth-Token": TOKEN})
assert json.load(urllib.request.urlopen(request))["stdout"] == "hi\n"

print("passed")
