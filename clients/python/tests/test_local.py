import asyncio
import os
import subprocess
import sys
import time

import pytest
from conftest import QUICK_START

from gavel_client import AsyncClient, Client, GavelError, Refused, Unavailable

# No other test listens on this address, so none can take the port once it is free.
SETTINGS = {"LISTEN": "127.0.0.23:0", "WORKER_LANGUAGES": "bash", **QUICK_START}


def test_a_local_server_is_private_and_ends_with_its_client(monkeypatch, tmp_path):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    # Each of these would stop the start, if it were read.
    monkeypatch.setenv("DATABASE_URL", "not a URL")
    monkeypatch.chdir(tmp_path)
    (tmp_path / "judge0.conf").write_text("CPU_TIME_LIMIT=soon")

    async def use():
        async with AsyncClient.local(SETTINGS) as gavel:
            assert (await gavel.run("bash", "echo hi")).stdout == "hi\n"
            await gavel.submit("bash", "sleep 19", wall_time_limit=20)
            with pytest.raises(Refused, match="HTTP 401"):
                Client(gavel.url, api_key="").languages()
            return Client(gavel.url, retry_for=0)

    with asyncio.run(use()) as stranger, pytest.raises(Unavailable, match="no reply"):
        stranger.languages()
    assert os.listdir(tmp_path) == ["judge0.conf"]


def test_a_local_server_ends_when_its_owner_is_killed(tmp_path):
    script = (
        f"import gavel_client, os; gavel = gavel_client.Client.local({SETTINGS});"
        "print(gavel.url, flush=True); os.kill(os.getpid(), 9)"
    )
    environment = {**os.environ, "TMPDIR": str(tmp_path)}
    owner = subprocess.run([sys.executable, "-c", script], env=environment, stdout=subprocess.PIPE, text=True)
    assert owner.returncode == -9
    deadline = time.monotonic() + 120
    while os.listdir(tmp_path):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    with Client(owner.stdout, retry_for=0) as client, pytest.raises(Unavailable, match="no reply"):
        client.languages()


def test_a_failed_start_says_why(monkeypatch, tmp_path):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    with pytest.raises(GavelError, match="did not start: .*CPU_TIME_LIMIT"):
        Client.local({"CPU_TIME_LIMIT": "soon"})
    with pytest.raises(GavelError, match="cannot find the program"):
        Client.local(binary=tmp_path / "gavel")
    assert os.listdir(tmp_path) == []
