"""Uses the official Judge0 SDK against the server whose URL and token are the arguments."""

import sys

import judge0
from judge0 import File, Filesystem, Status, Submission

url, token = sys.argv[1:]
client = judge0.Client(url, headers={"X-Auth-Token": token})

single = judge0.run(
    client=client,
    language=judge0.PYTHON,
    source_code="print('héllo', input())",
    stdin="world",
    expected_output="héllo world",
)
assert (single.status, single.stdout) == (Status.ACCEPTED, "héllo world\n"), single
assert single.finished_at >= single.created_at and single.memory > 0, single

# More than one batch holds, so the SDK splits it.
cases = [(str(n), str(2 * n)) for n in range(21)] + [("1", "3")]
doubled = judge0.run(
    client=client,
    language=judge0.BASH,
    source_code="read n; echo $((2 * n))",
    test_cases=cases,
)
assert [it.status for it in doubled] == [Status.ACCEPTED] * 21 + [
    Status.WRONG_ANSWER
], doubled

cpp, broken, with_file = judge0.run(
    client=client,
    submissions=[
        Submission(
            language=judge0.CPP,
            source_code='#include <cstdio>\nint main(){puts("c++");}',
        ),
        Submission(language=judge0.C, source_code="int main(){return y;}"),
        Submission(
            language=judge0.PYTHON,
            source_code="print(open('data.txt').read())",
            additional_files=Filesystem(
                content=[File(name="data.txt", content="from a file")]
            ),
        ),
    ],
)
assert cpp.stdout == "c++\n", cpp
assert (
    broken.status == Status.COMPILATION_ERROR and "undeclared" in broken.compile_output
), broken
assert with_file.stdout == "from a file\n", with_file
print("passed")
