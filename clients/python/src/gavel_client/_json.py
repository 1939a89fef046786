"""JSON as data sets have it: with numpy's arrays, and with integers of any length."""

from __future__ import annotations

import json
import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

# Python refuses to convert longer integers to or from text, and can be set to refuse them from here on.
MAX_DIGITS = 640


@dataclass(frozen=True)
class LongInteger:
    """An integer that stays text, so that the whole process's limit on digits need not be lifted."""

    digits: str

    def __str__(self) -> str:
        return self.digits


def loads(text: str) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError:
        raise
    except ValueError:
        return json.loads(text, parse_int=lambda it: LongInteger(it) if len(it) > MAX_DIGITS else int(it))


def dumps(value: object) -> bytes:
    """Raises `ValueError` for NaN and the infinities, and `TypeError` for what else JSON cannot hold."""
    mark = secrets.token_hex(16)

    def plain(item: object) -> object:
        if isinstance(item, LongInteger):
            # The encoder cannot write raw text, so the quotes are taken off afterwards.
            return f"{mark}{item.digits}{mark}"
        if hasattr(item, "tolist"):
            return item.tolist()
        if isinstance(item, Mapping):
            return dict(item)
        if isinstance(item, Sequence) and not isinstance(item, bytes | bytearray):
            return list(item)
        raise TypeError(f"JSON cannot hold a value of the type {type(item).__name__}")

    text = json.dumps(value, default=plain, allow_nan=False, separators=(",", ":"))
    return text.replace(f'"{mark}', "").replace(f'{mark}"', "").encode()
