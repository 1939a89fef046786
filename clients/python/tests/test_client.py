"""Each test runs on both clients."""

import asyncio
import inspect
import io
import json
import pickle
import socket
import zipfile

import pytest
from relay import answers, breaks_at, loses_the_reply

from gavel_client import (
    AsyncClient,
    BrokenProblem,
    CaseEvent,
    Client,
    GavelError,
    GroupResult,
    Refused,
    ResultEvent,
    Unavailable,
)

DOUBLE = "print(int(input()) * 2)"
DOUBLES = [{"stdin": "1", "expected_output": "2"}, {"stdin": "20", "expected_output": "40"}]


class Awaited:
    """Lets a test call an `AsyncClient` as it calls a `Client`."""

    def __init__(self, *arguments, **options):
        self.loop, self.client = asyncio.new_event_loop(), AsyncClient(*arguments, **options)

    def __getattr__(self, name):
        method = getattr(self.client, name)
        return lambda *arguments, **options: self.loop.run_until_complete(method(*arguments, **options))

    def events(self, token):
        async def collect():
            return [event async for event in self.client.events(token)]

        return self.loop.run_until_complete(collect())

    def close(self):
        self.aclose()
        self.loop.close()


@pytest.fixture(params=[Client, Awaited], ids=["sync", "async"])
def connect(request):
    clients = []

    def connect(*arguments, **options):
        clients.append(request.param(*arguments, **{"admin_key": "setter", **options}))
        return clients[-1]

    yield connect
    for client in clients:
        client.close()


@pytest.fixture
def client(connect):
    return connect()


def test_both_clients_have_the_same_methods():
    def methods(kind):
        public = (name for name in vars(kind) if name == "__init__" or not name.startswith("_"))
        return {
            name.replace("aclose", "close"): inspect.signature(getattr(kind, name)).parameters
            for name in public
        }

    assert methods(Client) == methods(AsyncClient)


def test_a_program_gets_and_gives_any_bytes(client):
    result = client.run(
        "bash",
        "cat - data/a b | tee all.out; echo é >&2; exit 3",
        stdin=b"\xff\0",
        files={"data/a": "日", "b": b"\xfe"},
        output_files=["*.out"],
    )
    assert result.stdout_bytes == result.artifacts["all.out"] == b"\xff\0" + "日".encode() + b"\xfe"
    assert (result.stdout, result.stderr) == ("\ufffd\0日\ufffd", "é\n")
    assert (result.verdict, result.exit_code, result.ok, result.judged) == ("runtime_error", 3, False, True)
    assert isinstance(result.time, float) and result.memory > 0
    assert result.language_version == next(it.version for it in client.languages() if it.slug == "bash")
    assert client.get(result.token) == result


def test_cases_are_judged_by_a_checker_program(client):
    checker = {
        "type": "program",
        "protocol": "icpc",
        "language": "bash",
        "source_code": "read n; exit $((n == 2 ? 42 : 43))",
    }
    cases = [{"stdin": "1", "name": "one"}, {"stdin": "2", "points": 3, "hidden": True}]
    result = client.judge("python", DOUBLE, test_cases=cases, checker=checker)
    assert (result.verdict, result.tests_passed, result.tests_total) == ("wrong_answer", 1, 2)
    assert (result.score, result.max_score) == (1, 4)
    assert [(it.name, it.ok, it.stdout) for it in result.test_results] == [
        ("one", True, "2\n"),
        (None, False, ""),
    ]
    assert client.get(result.token, reveal=True).test_results[1].stdout == "4\n"


def test_each_group_has_its_result(client):
    small = [{**case, "group": "small", "points": 10} for case in DOUBLES]
    large = [
        {"stdin": "9", "expected_output": answer, "group": "large", "points": 40} for answer in ("0", "18")
    ]
    groups = (GroupResult("small", "accepted", 20, 20), GroupResult("large", "wrong_answer", 0, 80))
    result = client.judge("python", DOUBLE, test_cases=small + large)
    assert (result.group_results, result.score, result.max_score) == (groups, 20, 100)
    assert result.test_results[-1].verdict == "skipped" and result.judged

    client.put_problem("grouped", {"test_cases": small + large})
    *_, last = client.events(client.submit("python", DOUBLE, problem="grouped"))
    assert last.result.group_results == groups
    assert client.judge("python", DOUBLE, test_cases=DOUBLES).group_results == ()


def test_a_function_shows_its_values(client):
    cases = [{"arguments": ("a", "b"), "expected": "ab"}, {"arguments": [[1], [2]], "expected": None}]
    result = client.judge("python", "def add(a, b): return a + b", function="add", test_cases=cases)
    assert [(it.verdict, it.arguments, it.expected, it.returned) for it in result.test_results] == [
        ("accepted", '["a","b"]', '"ab"', '"ab"'),
        ("wrong_answer", "[[1],[2]]", "null", "[1,2]"),
    ]


def test_a_suite_gives_a_result_for_each_test(client):
    tests = (
        "from half import half\ndef test_even(): assert half(4) == 2\ndef test_odd(): assert half(3) == 1.5"
    )
    suite = {"framework": "pytest", "solution_file": "half.py", "files": {"half_test.py": tests}}
    result = client.judge("python", "def half(n): return n // 2", test_suite=suite)
    even, odd = result.test_results
    assert (even.name, even.ok, odd.verdict) == ("half_test.py::test_even", True, "wrong_answer")
    assert "1 == 1.5" in odd.message and (result.tests_passed, result.tests_total) == (1, 2)


def test_mistakes_are_named(client, connect):
    with pytest.raises(TypeError, match="test_case is not an attribute .* the nearest is test_cases"):
        client.run("python", DOUBLE, test_case=DOUBLES)
    with pytest.raises(TypeError, match="nothing to judge by"):
        client.judge("python", DOUBLE, stdin="1")
    with pytest.raises(TypeError, match="stdin must be str or bytes, not int"):
        client.run("python", DOUBLE, stdin=1)
    with pytest.raises(
        Refused, match=r"cpu_time_limit must be less than or equal to 15.0 \(HTTP 422\)"
    ) as raised:
        client.run("python", DOUBLE, cpu_time_limit=99)
    copy = pickle.loads(pickle.dumps(raised.value))
    assert (str(copy), copy.status, list(copy.complaints)) == (str(raised.value), 422, ["cpu_time_limit"])
    with pytest.raises(Refused, match="authentication failed"):
        connect(api_key="wrong").languages()
    with pytest.raises(Refused, match="HTTP 413"):
        client.run("python", DOUBLE, stdin=b"1" * (20 << 20))
    with pytest.raises(Refused, match="HTTP 404"):
        client.get("../languages")
    with pytest.raises(ValueError, match="must be like http://"):
        connect("localhost:2358")
    with pytest.raises(ValueError, match="printable ASCII"):
        connect(api_key="a\nb")
    assert "python" in [it.slug for it in connect(api_key="\ufeffsecret\r\n").languages()]


def test_a_batch_keeps_its_order_and_its_bound(connect, relay, capsys):
    client = connect(relay.url)
    batch = [{"language": "bash", "source_code": f"echo {number}"} for number in range(12)]
    results = client.run_many(iter(batch), concurrency=3, progress=True)
    assert [it.stdout for it in results] == [f"{number}\n" for number in range(12)]
    assert relay.most_under_way <= 3
    assert "12/12" in capsys.readouterr().err

    mixed = [{"language": "klingon", "source_code": "x"}, batch[1]]
    refusal, result = client.run_many(mixed, return_exceptions=True)
    assert isinstance(refusal, Refused) and result.stdout == "1\n"
    with pytest.raises(Refused, match="klingon"):
        client.run_many(mixed, concurrency=1)
    assert client.run_many([]) == []
    assert capsys.readouterr().err == ""


def test_events_go_on_where_their_stream_broke(connect, relay):
    client = connect(relay.url)
    cases = [{**case, "name": "a\u2028b"} for case in DOUBLES]
    token = client.submit("python", DOUBLE, test_cases=cases)
    relay.faults += [answers(503), breaks_at(b"id: 2\ndata: {")]
    *before, last = client.events(token)
    told = [(it.index, it.case.name, it.case.stdout) for it in before if isinstance(it, CaseEvent)]
    assert told == [(0, "a\u2028b", "2\n"), (1, "a\u2028b", "40\n")]
    assert last == ResultEvent(client.get(token)) and last.result.ok
    assert [it.headers["Last-Event-ID"] for it in relay.seen if "/events" in it.path] == [None, None, "1"]
    with pytest.raises(Refused, match="HTTP 404"):
        list(client.events("0b2c7a7e-5d0c-4a53-9d0f-3f6f1b0e8c11"))


def test_a_submission_can_be_cancelled(connect, idle):
    client = connect(idle.url)
    token = client.submit("bash", "echo hi")
    assert client.get(token, wait=False).verdict is None
    client.cancel(token)
    assert (client.get(token).verdict, client.get(token).judged) == ("cancelled", False)


def test_a_lost_reply_runs_nothing_twice(connect, relay):
    client = connect(relay.url)
    count = client.request("GET", "/submissions?per_page=1")["meta"]["total_count"]
    relay.faults += [
        answers(429, headers={"Retry-After": "0"}),
        loses_the_reply,
        answers(502, b"<h1>Bad</h1>"),
    ]
    assert client.run("bash", "echo hi").stdout == "hi\n"
    assert len(relay.posts) == 4 and len({it.headers["Idempotency-Key"] for it in relay.posts}) == 1
    assert not any("X-Auth-User" in it.headers for it in relay.posts)
    assert client.request("GET", "/submissions", query={"per_page": 1})["meta"]["total_count"] == count + 1


def test_a_lost_reply_that_was_not_stored_is_made_again(connect, relay):
    relay.faults += [answers(503), loses_the_reply]
    assert connect(relay.url).run("bash", "echo hi", store=False).stdout == "hi\n"
    first, lost, repeat, fresh = (it.headers["Idempotency-Key"] for it in relay.posts)
    assert first is fresh is None and lost == repeat != first


def test_a_wait_that_ends_early_is_taken_up_again(connect, relay):
    client = connect(relay.url)
    token = client.submit("bash", "echo hi")
    relay.faults += [answers(201, b'{"token": "%s", "verdict": null}' % token.encode())] * 2
    assert client.run("bash", "echo hi").stdout == "hi\n"
    assert [it.method for it in relay.seen] == ["POST", "POST", "GET", "GET"]


def test_what_a_retry_cannot_mend_is_sent_once(connect, relay):
    client = connect(relay.url)
    for fault, error, words in [
        (answers(400, b'{"error": "wait not allowed"}'), Refused, "wait not allowed"),
        (answers(500, b'{"error": "internal error"}'), Unavailable, "internal error"),
        (
            answers(429, b'{"error": "no CPU time left today"}', {"Retry-After": "9000"}),
            Unavailable,
            "left today",
        ),
        (answers(301, b"", {"Location": "https://elsewhere/"}), Refused, "moved to https://elsewhere/"),
        (answers(200, b"<html>", {"Content-Type": "text/html"}), GavelError, "is that a Gavel server"),
        (answers(201, b'{"token": "t", "verdict": "accepted"}'), GavelError, "ran none of the tests"),
    ]:
        relay.seen.clear()
        relay.faults.append(fault)
        with pytest.raises(error, match=words):
            client.judge("python", DOUBLE, test_cases=DOUBLES)
        assert len(relay.seen) == 1
    relay.faults.append(loses_the_reply)
    with pytest.raises(Unavailable, match="no reply"):
        client.request("POST", "/authenticate")


def test_retries_end(connect, relay):
    relay.faults += [answers(503)] * 100
    with pytest.raises(Unavailable, match=r"queue is full \(HTTP 503\)"):
        connect(relay.url, retry_for=0.3).config()
    assert len(relay.seen) > 1
    # This port is bound and does not listen, so it refuses connections and nobody else can have it.
    with (
        socket.socket() as closed,
        pytest.raises(Unavailable, match="no reply from http://127.0.0.1") as raised,
    ):
        closed.bind(("127.0.0.1", 0))
        connect(f"http://user:hunter2@127.0.0.1:{closed.getsockname()[1]}", retry_for=0).config()
    assert "hunter2" not in str(raised.value)


def test_a_problem_is_stored_used_and_deleted(client, connect):
    signature = {"name": "twice", "parameters": [{"name": "n", "type": "int"}], "returns": "int"}
    problem = client.put_problem(
        "twice", {"function": signature, "test_cases": [{"arguments": [2], "expected": 4}]}
    )
    assert (problem.id, problem.state, problem.tests_total, problem.tests_hidden) == ("twice", "ready", 1, 1)
    assert client.problem("twice") == problem
    assert "def twice(" in client.starter("twice", "python")
    assert client.judge("python", "def twice(n): return 2 * n", problem="twice").ok
    with pytest.raises(Refused, match="HTTP 403"):
        connect(admin_key="").delete_problem("twice")
    assert [client.delete_problem("twice"), client.delete_problem("twice")] == [True, False]

    client.put_problem(
        "bytes",
        {
            "test_cases": [
                {"stdin": b"\xff", "expected_output": b"\xff"},
                {"stdin": "é", "expected_output": "é"},
            ]
        },
    )
    assert client.judge("bash", "cat", problem="bytes").tests_passed == 2


def test_a_problem_is_verified(client, connect, idle, relay):
    solutions = [{"language": "python", "source_code": code} for code in (DOUBLE, "print(2)")]
    problem = {"test_cases": DOUBLES, "solutions": solutions, "cpu_time_limit": 10}
    waiting = connect(idle.url)
    assert waiting.put_problem("verified", problem, wait=False).state == "verifying"
    assert waiting.problem("verified").state == "verifying"

    # The server's own wait ends first here, so the client must ask again.
    relay.faults += [answers(200, json.dumps(waiting.problem("verified").raw).encode())] * 2
    ready = client.put_problem("verified", problem)
    assert (ready.state, ready.state_message, len(ready.warnings)) == ("ready", "", 1)
    assert "wrong_answer" in ready.warnings[0]
    assert connect(relay.url).put_problem("verified", problem) == ready
    assert [it.method for it in relay.seen] == ["PUT", "GET", "GET"]


def test_a_broken_problem_says_why_and_judges_nothing(client):
    checker = {"type": "program", "protocol": "icpc", "language": "cpp", "source_code": "#error unfinished"}
    with pytest.raises(BrokenProblem, match="(?s)checker does not compile.*unfinished"):
        client.put_problem("broken", {"test_cases": DOUBLES, "checker": checker})
    assert client.problem("broken", wait=True).state == "broken"
    result = client.judge("python", DOUBLE, problem="broken")
    assert (result.verdict, result.judged) == ("judge_error", False)


def test_a_package_is_sent_as_a_folder_a_file_or_bytes(connect, relay, tmp_path):
    client, package = connect(relay.url), tmp_path / "echo"
    (package / "data/secret").mkdir(parents=True)
    (package / "problem.yaml").write_text("name: Echo")
    (package / "data/secret/1.in").write_text("hello")
    (package / "data/secret/1.ans").symlink_to("1.in")
    (package / "data/sample").symlink_to("secret")
    relay.faults.append(answers(503))
    assert client.put_problem("echo", package).tests_total == 2
    packed = relay.seen[0].body
    assert relay.seen[1].body == packed and len(zipfile.ZipFile(io.BytesIO(packed)).namelist()) == 5
    (tmp_path / "echo.zip").write_bytes(packed)
    for source in (packed, str(tmp_path / "echo.zip")):
        assert client.put_problem("echo", source).name == "Echo"
    assert client.judge("bash", "cat", problem="echo").ok

    for target, words in [
        (tmp_path / "echo.zip", "leads out of the package"),
        (package, "a folder that holds it"),
    ]:
        (package / "data/link").symlink_to(target)
        with pytest.raises(ValueError, match=words):
            client.put_problem("echo", package)
        (package / "data/link").unlink()
