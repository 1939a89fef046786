"""A client for Gavel. `gavel_client.rewards` has reward functions for trainers."""

from ._async_client import AsyncClient
from ._attributes import Attributes, Case, Submission, Suite
from ._client import Client
from ._errors import BrokenProblem, GavelError, NotJudged, Refused, Unavailable
from ._events import CaseEvent, Event, ResultEvent, StatusEvent
from ._results import CaseResult, GroupResult, Language, Problem, Result, Verdict

__all__ = [
    "AsyncClient",
    "Attributes",
    "BrokenProblem",
    "Case",
    "CaseEvent",
    "CaseResult",
    "Client",
    "Event",
    "GavelError",
    "GroupResult",
    "Language",
    "NotJudged",
    "Problem",
    "Refused",
    "Result",
    "ResultEvent",
    "StatusEvent",
    "Submission",
    "Suite",
    "Unavailable",
    "Verdict",
]
