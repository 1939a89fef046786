"""Uses the tools through the official SDK, in each way that docs/agents.md sets them up.

The arguments are the path of `gavel`, a server's URL and its token. The settings in the environment are for the
`gavel mcp` that runs code by itself, and match the server's.
"""

import asyncio
import json
import os
import re
import sys
from contextlib import asynccontextmanager
from pathlib import Path

import httpx2
import pytest
from mcp import Client, MCPError, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

GAVEL, URL, TOKEN = sys.argv[1:]
MANUAL = (Path(__file__).parents[3] / "docs/agents.md").read_text(encoding="utf-8")
MANUAL = MANUAL.replace("http://127.0.0.1:2358", URL).replace("your token", TOKEN)
SETUPS = re.findall(r'^```json\n(\{"mcpServers.*?)^```$', MANUAL, re.MULTILINE | re.DOTALL)


@asynccontextmanager
async def connect(setup, mode):
    async with httpx2.AsyncClient(headers=setup.get("headers"), timeout=180, trust_env=False) as http:
        if "url" in setup:
            server = streamable_http_client(setup["url"], http_client=http)
        else:
            environment = setup.get("env", dict(os.environ))
            server = StdioServerParameters(command=GAVEL, args=setup["args"], env=environment)
        async with Client(server, mode=mode) as client:
            yield client


async def call(client, tool, language, code, **more):
    """The SDK checks each result against the tool's output schema."""
    result = await client.call_tool(tool, {"language": language, "code": code, **more})
    assert not result.is_error, result
    assert json.loads(result.content[0].text) == result.structured_content
    return result.structured_content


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
        ("run_code", {"language": "klingon"}, "installed: bash, c, python"),
        ("run_tests", {"test_cases": []}, "1 to 100 cases"),
        ("run_tests", {"test_cases": [{"expected": "1"}]}, "unknown field `expected`"),
    ]:
        result = await client.call_tool(tool, {"language": "bash", "code": "", **arguments})
        assert result.is_error and cause in result.content[0].text, result
    with pytest.raises(MCPError, match="no such tool"):
        await client.call_tool("run_anything", {})


async def main():
    assert len(SETUPS) == 3
    for text in SETUPS:
        setup = json.loads(text)["mcpServers"]["gavel"]
        async with connect(setup, "auto") as client:
            assert client.protocol_version >= "2026-07-28"
            for check in [check_listing, check_run_code, check_run_tests, check_refusals]:
                await check(client)
        async with connect(setup, "legacy") as client:
            await check_listing(client)
            assert (await call(client, "run_code", "bash", "echo hi"))["stdout"] == "hi\n"


asyncio.run(main())
print("passed")
