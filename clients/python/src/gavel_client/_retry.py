"""Which failures a retry can mend, and how long to pause before it."""

from __future__ import annotations

import logging
import random
import ssl
import time

import httpx

from ._errors import GavelError, Unavailable, error_in

log = logging.getLogger("gavel_client")

PASSING_STATUSES = (408, 429, 502, 503, 504)
FIRST_PAUSE, LONGEST_PAUSE = 0.25, 8.0

Failure = httpx.Response | httpx.RequestError


class Retries:
    """The retries of one request. They go on until `seconds` have passed since its first failure."""

    def __init__(self, server: str, seconds: float) -> None:
        self.server, self.seconds = server, seconds
        self.reset()

    def reset(self) -> None:
        self.deadline: float | None = None
        self.pause = FIRST_PAUSE

    def pause_after(self, failure: Failure, repeatable: bool = True) -> float:
        """Gives the seconds to wait before the next try, or raises if there is to be none."""
        if isinstance(failure, httpx.Response):
            error, asked = error_in(failure), failure.headers.get("Retry-After", "")
            is_passing = failure.status_code in PASSING_STATUSES
            had_no_effect = failure.status_code < 500
        else:
            cause, asked = f"no reply from {self.server}: {str(failure) or type(failure).__name__}", ""
            is_passing = not is_lasting(failure)
            had_no_effect = isinstance(failure, httpx.ConnectError | httpx.ConnectTimeout)
            error = Unavailable(cause) if is_passing else GavelError(cause)
            error.__cause__ = failure
        if not is_passing or not (repeatable or had_no_effect):
            raise error
        return self.pause_for(error, float(asked) if asked.isdecimal() else 0)

    def pause_for(self, error: GavelError, at_least: float = 0) -> float:
        now, is_first = time.monotonic(), self.deadline is None
        if self.deadline is None:
            self.deadline = now + self.seconds
        left = self.deadline - now
        if left <= at_least:
            raise error
        # A server that names a pause is only busy, which is usual in a large batch.
        log.log(logging.WARNING if is_first and not at_least else logging.INFO, "Retrying: %s", error)
        # The random part keeps a batch's requests from all coming back together.
        pause = at_least + self.pause * random.uniform(0.5, 1)
        self.pause = min(2 * self.pause, LONGEST_PAUSE)
        return min(pause, left)


def is_lasting(error: BaseException | None) -> bool:
    """Whether a request failed for how the client is set up, such as for a certificate."""
    while error is not None:
        if isinstance(error, ssl.SSLCertVerificationError | httpx.LocalProtocolError | httpx.DecodingError):
            return True
        error = error.__cause__ or error.__context__
    return False
