"""A private `gavel serve`, which lasts no longer than the process that starts it."""

from __future__ import annotations

import os
import re
import secrets
import shutil
import subprocess
import tempfile
import time
import weakref
from collections.abc import Mapping
from pathlib import Path

from ._errors import GavelError

START_SECONDS, STOP_SECONDS = 120, 20
LISTENING = re.compile(r"Listening:? +(http://[^\s\"]+)[\s\"]")
# In the caller's environment, these belong to another server or another program.
NOT_INHERITED = (
    *("DATABASE_URL", "POSTGRES_", "REDIS_", "AUTHN_", "AUTHZ_", "METRICS_LISTEN", "LOG_"),
    *("ALLOW_IP", "DISALLOW_IP", "MAINTENANCE_"),
)
# The pipe on this script's standard input closes when the caller dies, however it dies.
# Its wait has an end because a container may have no process that reaps the dead server.
WATCHDOG = f"""
read -r _
kill "$1"
for _ in $(seq {STOP_SECONDS}); do kill -0 "$1" && sleep 1; done
rm -rf "$2"
"""


class LocalServer:
    """Has a free port on loopback, random keys, and a database in a temporary folder."""

    def __init__(self, binary: str | os.PathLike[str], settings: Mapping[str, object]) -> None:
        program = shutil.which(binary)
        if program is None:
            raise GavelError(f"cannot find the program {binary}; put it on PATH, or pass binary=")
        folder = Path(tempfile.mkdtemp(prefix="gavel-local-"))
        processes: list[subprocess.Popen[bytes]] = []
        self.stop = weakref.finalize(self, stop, processes, folder, os.getpid())
        try:
            # Settings go in the environment, since other users can read a process's flags.
            environment = environment_for(folder, settings)
            self.api_key, self.admin_key = (
                environment[it].split()[0] for it in ("AUTHN_TOKEN", "AUTHZ_TOKEN")
            )
            # Both get sessions of their own, so that Ctrl-C in a notebook interrupts only the cell.
            with open(folder / "log", "wb") as log:
                server = subprocess.Popen(
                    [os.path.abspath(program), "serve", "--config", os.devnull],
                    env=environment,
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    start_new_session=True,
                )
            processes.append(server)
            watchdog = subprocess.Popen(
                ["/bin/sh", "-c", WATCHDOG, "gavel-watchdog", str(server.pid), folder],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
            processes.append(watchdog)
            self.url = address_of(server, folder / "log")
        except BaseException:
            self.stop()
            raise


def environment_for(folder: Path, settings: Mapping[str, object]) -> dict[str, str]:
    data = folder / "data"
    data.mkdir()
    # The languages that the user has installed or added are shared, but not the database beside them.
    home = os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share"
    usual = Path(os.environ.get("DATA_DIR") or Path(home, "gavel")).absolute()
    for name in ("toolchains", "languages"):
        if (usual / name).is_dir():
            (data / name).symlink_to(usual / name)
    return {
        **{name: value for name, value in os.environ.items() if not name.startswith(NOT_INHERITED)},
        "LISTEN": "127.0.0.1:0",
        "DATA_DIR": str(data),
        "AUTHN_TOKEN": secrets.token_hex(16),
        "AUTHZ_TOKEN": secrets.token_hex(16),
        **{
            name.upper(): str(value)
            for name, value in settings.items()
            if value is not None and str(value).strip()
        },
    }


def address_of(server: subprocess.Popen[bytes], log: Path) -> str:
    deadline = time.monotonic() + START_SECONDS
    while True:
        has_ended = server.poll() is not None
        written = log.read_text(encoding="utf-8", errors="replace")
        if has_ended or time.monotonic() > deadline:
            raise GavelError(f"gavel serve did not start: {written[-2000:].strip() or 'it said nothing'}")
        if found := LISTENING.search(written):
            return found[1]
        time.sleep(0.05)


def stop(processes: list[subprocess.Popen[bytes]], folder: Path, owner: int) -> None:
    # A forked child inherits this call, but the server is its parent's.
    if os.getpid() != owner:
        return
    # The watchdog goes first, so that it never signals a process id that has been given up.
    for process in reversed(processes):
        end(process)
    shutil.rmtree(folder, ignore_errors=True)


def end(process: subprocess.Popen[bytes]) -> None:
    # The server takes a first signal to finish its runs, and a second to kill them.
    for send, seconds in ((process.terminate, 0.5), (process.terminate, STOP_SECONDS), (process.kill, None)):
        send()
        try:
            process.wait(seconds)
            break
        except subprocess.TimeoutExpired:
            continue
    if process.stdin:
        process.stdin.close()
