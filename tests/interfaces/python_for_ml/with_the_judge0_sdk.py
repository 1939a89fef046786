"""Calls the official Judge0 SDK with no client and no language, under the manual's variables."""

import os
import re
import sys
from pathlib import Path

import judge0

url, token, plain, for_ml = sys.argv[1:]
manual = (Path(__file__).parents[3] / "docs/from-judge0.md").read_text(encoding="utf-8")
manual = manual.replace("http://127.0.0.1:2358", url).replace("your API key", token)
variables = dict(re.findall(r"^export (JUDGE0_\w+)='(.*)'$", manual, re.MULTILINE))
# If any of the four were missing, the SDK would turn to its vendor's service.
for edition in ["CE", "EXTRA_CE"]:
    assert variables[f"JUDGE0_{edition}_ENDPOINT"].startswith(url) and variables[f"JUDGE0_{edition}_AUTH_HEADERS"]
os.environ.update(variables)

code = "import sys; print(sys.prefix, end='')"
assert judge0.run(source_code=code).stdout == for_ml
assert [it.stdout for it in judge0.run(source_code=code, test_cases=[("", for_ml)] * 2)] == [for_ml] * 2
assert judge0.run(source_code=code, language=judge0.PYTHON).stdout == plain
print("passed")
