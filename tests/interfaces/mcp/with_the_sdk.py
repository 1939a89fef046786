"""Uses the tools through the official SDK."""

import asyncio
import re

import pytest
from mcp import MCPError
from setups import SETUPS, call, connect

GIF = "R0lGODlhAQABAAAAACwAAAAAAQABAAACAkQBADs="


async def check_listing(client):
    tools = (await client.list_tools()).tools
    assert [tool.name for tool in tools] == ["run_code", "run_tests"]
    for tool in tools:
        assert tool.input_schema["properties"]["language"]["enum"] == ["bash", "c", "python"]
        for words in ["no network", "nothing persists", "0.5 s of CPU time", "125 MB of memory"]:
            assert words in tool.description, tool.description


async def check_run_code(client):
    ran = await call(client, "run_code", "bash", "cat; touch /tmp/left; exit 3", stdin="é")
    assert (ran["ok"], ran["exit_code"], ran["stdout"], ran["error"]) == (False, 3, "é", ""), ran
    assert (await call(client, "run_code", "bash", "[[ ! -e /tmp/left ]]"))["ok"]

    ran = await call(client, "run_code", "bash", "seq 9999; seq 9999 >&2")
    for stream in [ran["stdout"], ran["stderr"]]:
        assert len(stream) <= 4000 and re.fullmatch(r"1\n2\n.*characters left out.*9999\n", stream, re.DOTALL)

    ran = await call(client, "run_code", "python", "print('so far')\nwhile True: pass")
    assert (ran["stdout"], ran["error"]) == ("so far\n", "time limit exceeded"), ran


async def check_files(client):
    texts = {"in/kept.txt": "é", "changed.txt": "a", "script.sh": "a namesake"}
    files = [{"name": name, "content": text} for name, text in texts.items()]
    files.append({"name": "sent.gif", "content": GIF, "encoding": "base64"})
    code = """cat in/kept.txt script.sh; printf b >changed.txt; cp sent.gif in/COPY.PNG; echo >broken.png
        for n in 1 2 3 4; do head -c 1000000 /dev/zero | cat sent.gif - >large-$n.gif; done; ln -s sent.gif link.gif; exit 1"""
    result = await client.call_tool("run_code", {"language": "bash", "code": code, "files": files})
    ran, images = result.structured_content, result.content[1:]
    assert (ran["ok"], ran["stdout"]) == (False, "éa namesake"), ran
    assert ran["images"] == ["in/COPY.PNG", "large-1.gif", "large-2.gif", "large-3.gif"], ran
    assert ran["files"] == ["broken.png", "changed.txt", "large-4.gif"] and "not shown: 2" in ran["note"], ran
    assert [image.mime_type for image in images] == ["image/gif"] * 4 and images[0].data == GIF

    # Neither a build's products nor the files that Gavel adds are the run's.
    for language, code in [("c", "int main() {}"), ("python", "print('show')")]:
        ran = await call(client, "run_code", language, code)
        assert (ran["ok"], ran["images"], ran["files"], ran["note"]) == (True, [], [], ""), ran
    namesake = [{"name": ".figures", "content": "show"}]
    ran = await call(client, "run_code", "python", "assert open('.figures').read() == 'show'", files=namesake)
    assert ran["ok"], ran


async def check_run_tests(client):
    cases = [{"stdin": "1", "expected_output": "2"}, {"name": "odd", "stdin": "2", "expected_output": "5"}]
    ran = await call(client, "run_tests", "bash", "echo $(($(cat) * 2))", test_cases=cases)
    assert (ran["ok"], ran["passed"], ran["total"], ran["first_failure"]["stdout"]) == (False, 1, 2, "4\n"), ran
    assert [(case["name"], case["verdict"]) for case in ran["cases"]] == [("1", "accepted"), ("odd", "wrong_answer")]

    optimised = '#include <stdio.h>\nint main() { printf("%d", 2 * __OPTIMIZE__); }'
    ran = await call(client, "run_tests", "c", optimised, test_cases=cases[:1])
    assert ran["ok"] and ran["first_failure"] is None, ran
    ran = await call(client, "run_tests", "c", "int main() { y; }", test_cases=cases)
    assert ran["passed"] == 0 and "undeclared" in ran["first_failure"]["stderr"], ran


async def check_refusals(client):
    assert (await call(client, "run_code", "bash", "#" * 65536))["ok"]
    for tool, arguments, cause in [
        ("run_code", {"code": "#" * 65537}, "larger than 64 KB"),
        ("run_code", {"stdin": "#" * 1048577}, "stdin is larger"),
        ("run_code", {"cpu_time_limit": 60}, "unknown field `cpu_time_limit`"),
        ("run_code", {"files": [{"name": "../a", "content": ""}]}, '"../a" leaves the working folder'),
        ("run_code", {"files": [{"name": "a", "content": "?", "encoding": "base64"}]}, '"a" is not Base64'),
        ("run_code", {"files": [{"name": "a", "content": ""}] * 2}, 'have "a" twice'),
        ("run_code", {"files": [{"name": "a", "content": "#" * 10485761}]}, "MAX_EXTRACT_SIZE"),
        ("run_code", {"language": "klingon"}, "installed: bash, c, python"),
        ("run_tests", {"test_cases": []}, "1 to 100 cases"),
        ("run_tests", {"test_cases": [{"expected": "1"}]}, "unknown field `expected`"),
    ]:
        result = await client.call_tool(tool, {"language": "bash", "code": "", **arguments})
        assert result.is_error and cause in result.content[0].text, result
    with pytest.raises(MCPError, match="no such tool"):
        await client.call_tool("run_anything", {})


async def main():
    for setup in SETUPS:
        async with connect(setup, "auto") as client:
            assert client.protocol_version >= "2026-07-28"
            for check in [check_listing, check_run_code, check_files, check_run_tests, check_refusals]:
                await check(client)
        async with connect(setup, "legacy") as client:
            await check_listing(client)
            assert (await call(client, "run_code", "bash", "echo hi"))["stdout"] == "hi\n"


asyncio.run(main())
print("passed")
