"""Calls /run_code through the PyPI client, which finds the server in SANDBOX_FUSION_ENDPOINT."""

import asyncio
import base64

from sandbox_fusion import (
    RunCodeRequest,
    SummaryMapping,
    run_code,
    run_code_async,
    summary_run_code_result,
)

KINDS = ["CompileFailed", "CompileTimeout", "RunFailed", "RunTimeout"]


def run(language, code, **more):
    return run_code(RunCodeRequest(language=language, code=code, **more), max_attempts=1)


def summary(language, code, **more):
    mapping = SummaryMapping(**{kind: kind for kind in KINDS})
    return summary_run_code_result(run(language, code, **more), mapping)


result = run(
    "python",
    "open('out', 'w').write(input() + open('data/in').read())",
    stdin="a",
    files={"data/in": base64.b64encode(b"b").decode()},
    fetch_files=["out"],
)
assert result.status == "Success" and base64.b64decode(result.files["out"]) == b"ab", result

request = RunCodeRequest(language="python", code="print(6 * 7)")
assert asyncio.run(run_code_async(request, max_attempts=1)).run_result.stdout == "42\n"

built = run("cpp", '#warning "hm"\nint main() {}', compile_timeout=100)
assert built.compile_result.return_code == 0 and "hm" in built.compile_result.stderr, built
assert built.status == "Success", built
assert summary("cpp", "int main() { y; }", compile_timeout=100) == "CompileFailed"
assert summary("cpp", "#include <regex>\nint main() {}", compile_timeout=0.01) == "CompileTimeout"
assert summary("python", "assert 1 == 2") == "RunFailed"
java = "class Main { public static void main(String[] words) { assert 1 == 2; } }"
assert summary("java", java, compile_timeout=100, run_timeout=100) == "RunFailed"
assert summary("python", "import os; os.abort()") == "RunFailed"
assert summary("python", "while True: print('x' * 99999)") == "RunFailed"
assert summary("python", "import time; time.sleep(9)", run_timeout=0.2) == "RunTimeout"
# More than Judge0's built-in maximum.
assert summary("python", "b'x' * (520 << 20)", run_timeout=100) == "Success"

assert summary("pytest", "def test_sum(): assert 1 + 1 == 2", run_timeout=100) == "Success"
failed = run("pytest", "def test_sum(): assert 1 + 1 == 3", run_timeout=100)
assert failed.status == "Failed" and "1 failed" in failed.run_result.stdout, failed
for unearned in ["import os; os._exit(0)", "import pytest; pytest.skip()"]:
    assert summary("pytest", f"def test_sum(): {unearned}", run_timeout=100) == "RunFailed"

try:
    run("cuda", "")
except Exception as error:
    assert "Sandbox responded with error" in str(error), error
else:
    raise AssertionError("an unsupported language was scored")

print("passed")
