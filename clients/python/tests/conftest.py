"""The tests run against the `gavel` on PATH, which they start themselves."""

import pytest
from relay import Relay

from gavel_client import Client

KEYS = {"AUTHN_TOKEN": "secret", "AUTHZ_TOKEN": "setter"}
QUICK_START = {"WARM_UP": False, "COUNT": 2}


@pytest.fixture(scope="session")
def gavel():
    settings = {"WORKER_LANGUAGES": "bash python cpp", "MAX_REQUEST_SIZE": "16MB", **KEYS, **QUICK_START}
    # No verdict may depend on how busy the machine is.
    settings |= {"CPU_TIME_LIMIT": 15, "WALL_TIME_LIMIT": 120, "MAX_WALL_TIME_LIMIT": 120}
    with Client.local(settings) as client, Client(client.url, retry_for=300) as patient:
        patient.request("GET", "/readyz?warm=true")
        yield client


@pytest.fixture(scope="session")
def idle():
    """A server that judges nothing, and answers each wait with the state so far."""
    with Client.local({"COUNT": 0, "MAX_WAIT_TIME": 0, **KEYS}) as client:
        yield client


@pytest.fixture(autouse=True)
def environment(gavel, monkeypatch):
    monkeypatch.setenv("GAVEL", gavel.url)
    monkeypatch.setenv("GAVEL_TOKEN", "secret")
    monkeypatch.delenv("GAVEL_AUTHZ_TOKEN", raising=False)


@pytest.fixture
def relay(gavel):
    with Relay(gavel.url) as relay:
        yield relay
