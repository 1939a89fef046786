"""Sends a CSV of 2 MB through the official SDK, and gets a plot of it back. So does the manual's example."""

import asyncio
import base64
import json
import re

from setups import MANUAL, SETUPS, connect

ROWS = 160_000
CSV = "day,sales\n" + "".join(f"{row % 7},{1_000_000_000 + row}\n" for row in range(ROWS))
CODE = """
import pandas, matplotlib.pyplot as plt
sales = pandas.read_csv("sales.csv")
print(len(sales))
totals = sales.groupby("day").sum()
totals.to_csv("totals.csv")
totals.plot.bar()
plt.show()
"""


async def main():
    assert len(CSV) > 2_000_000
    for setup in SETUPS:
        async with connect(setup, "auto") as client:
            files = [{"name": "sales.csv", "content": CSV}]
            result = await client.call_tool("run_code", {"language": "python-ml", "code": CODE, "files": files})
            ran = result.structured_content
            assert not result.is_error and (ran["ok"], ran["stdout"]) == (True, f"{ROWS}\n"), result
            assert (ran["images"], ran["files"]) == (["figure-1.png"], ["totals.csv"]), ran
            _, image = result.content
            png = base64.b64decode(image.data)
            assert image.mime_type == "image/png" and png.startswith(b"\x89PNG") and png[-8:-4] == b"IEND"
            for tool in (await client.list_tools()).tools:
                assert "python-ml: numpy, pandas, scipy, matplotlib" in tool.description, tool.description

    (example,) = re.findall(r'^```json\n(\{"language": "python-ml".*?)^```$', MANUAL, re.MULTILINE | re.DOTALL)
    async with connect(SETUPS[-1], "auto") as client:
        result = await client.call_tool("run_code", json.loads(example))
        assert result.structured_content["ok"] and result.content[-1].mime_type == "image/png", result


asyncio.run(main())
print("passed")
