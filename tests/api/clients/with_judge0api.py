"""Uses the judge0api client against the server whose URL and token are the arguments."""

import sys
import time

import judge0api

url, token = sys.argv[1:]
client = judge0api.Client(url, auth_token=token)

single = judge0api.submission.submit(
    client,
    b"print(input()[::-1])",
    71,
    stdin=b"abc",
    expected_output=b"cba",
    cpu_time_limit=2,
)
assert (single.status["id"], single.stdout) == (3, b"cba\n"), dict(single)

# This client has no batch call: it submits many without waiting, then polls.
client.wait = False
tokens = [
    judge0api.submission.submit(client, b"echo %d" % n, 46).token for n in range(5)
]
for n, submitted in enumerate(tokens):
    while (result := judge0api.submission.get(client, submitted)).status["id"] < 3:
        time.sleep(0.05)
    assert (result.status["id"], result.stdout) == (3, b"%d\n" % n), dict(result)
print("passed")
