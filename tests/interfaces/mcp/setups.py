"""Connects the official SDK in each way that docs/agents.md sets it up.

The arguments are the path of `gavel`, a server's URL and its token. The settings in the environment are for the
`gavel mcp` that runs code by itself, and match the server's.
"""

import json
import os
import re
import sys
from contextlib import asynccontextmanager
from pathlib import Path

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

GAVEL, URL, TOKEN = sys.argv[1:]
MANUAL = (Path(__file__).parents[3] / "docs/agents.md").read_text(encoding="utf-8")
MANUAL = MANUAL.replace("http://127.0.0.1:2358", URL).replace("your API key", TOKEN)
BLOCKS = re.findall(r'^```json\n(\{"mcpServers.*?)^```$', MANUAL, re.MULTILINE | re.DOTALL)
SETUPS = [json.loads(block)["mcpServers"]["gavel"] for block in BLOCKS]
assert len(SETUPS) == 3


@asynccontextmanager
async def connect(setup, mode):
    async with httpx2.AsyncClient(headers=setup.get("headers"), timeout=600, trust_env=False) as http:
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
