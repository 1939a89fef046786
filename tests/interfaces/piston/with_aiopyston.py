"""Runs programs through aiopyston. Arguments: the server's URL and its token."""

import asyncio
import sys

from pyston import File, PystonClient


async def main(url, token):
    client = PystonClient(api_key=token, base_url=f"{url}/api/v2/")
    assert "bash" in await client.languages()

    echoed = await client.execute("sh", [File("read word; echo $word $1")], stdin="hi", args=["there"])
    assert echoed.success and echoed.run_stage.output == "hi there\n", echoed.raw_json

    broken = await client.execute("c", [File("int main(void) { return y; }")])
    assert broken.compile_stage.code == 1 and "error" in broken.compile_stage.output, broken.raw_json
    await client.close_session()
    print("passed")


asyncio.run(main(*sys.argv[1:]))
