"""The client's exceptions. Each can be pickled, since trainers pass them between processes."""

from __future__ import annotations

import httpx

MAX_QUOTED = 300


class GavelError(Exception):
    """The base of the client's exceptions. What a program does is a result, never one of these."""


class Refused(GavelError):
    """The server refused the request, and would refuse it again."""

    def __init__(self, message: str, status: int = 0, complaints: dict[str, list[str]] | None = None) -> None:
        super().__init__(message)
        self.status = status
        """The HTTP status."""
        self.complaints = complaints or {}
        """What a 422 says of each attribute."""


class NotJudged(GavelError):
    """There is no verdict, for a reason that says nothing about the program."""


class Unavailable(NotJudged):
    """The server failed, or stayed out of reach or overloaded for as long as the client retried."""


class BrokenProblem(GavelError):
    """The problem was stored, but failed the server's verification."""


def error_in(response: httpx.Response) -> GavelError:
    """Makes the exception for a reply that is no success, in the server's own words."""
    status, complaints = response.status_code, {}
    try:
        body = response.json()
    except ValueError:
        body = None
    if isinstance(body, dict) and isinstance(body.get("error"), str):
        words = body["error"]
    elif isinstance(body, dict) and body and all(isinstance(it, list) for it in body.values()):
        complaints = body
        words = "; ".join(f"{name} {reason}" for name, reasons in body.items() for reason in reasons)
    elif response.has_redirect_location:
        words = f"the server has moved to {response.headers['Location']}"
    else:
        words = " ".join(response.text[:MAX_QUOTED].split()) or response.reason_phrase
    message = f"{words} (HTTP {status})"
    if status >= 500 or status in (408, 429):
        return Unavailable(message)
    return Refused(message, status, complaints)
