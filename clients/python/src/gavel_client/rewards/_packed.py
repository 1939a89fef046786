"""Reads the texts in which data sets keep their tests: JSON, or LiveCodeBench's compressed pickle."""

from __future__ import annotations

import base64
import io
import pickle
import zlib
from typing import Any, NoReturn

from .. import _json

MAX_UNPACKED_BYTES = 1 << 30


class DataUnpickler(pickle.Unpickler):
    """Makes only texts, numbers and containers. An ordinary unpickler would run a data set's code."""

    def find_class(self, module: str, name: str) -> NoReturn:
        raise pickle.UnpicklingError(f"it names {module}.{name}, and only plain data is read")


def decode(text: str) -> Any:
    """Raises `ValueError`, with the cause, for a text that is neither."""
    text = text.removeprefix("\ufeff").strip()
    if not text:
        return None
    # Base64 of zlib's first byte begins with this letter, and no JSON does.
    if not text.startswith("e"):
        try:
            return _json.loads(text)
        except (ValueError, RecursionError) as error:
            raise ValueError(f"the text is not JSON: {error}") from None
    try:
        inflater = zlib.decompressobj()
        packed = inflater.decompress(base64.b64decode(text), MAX_UNPACKED_BYTES)
        if inflater.unconsumed_tail:
            raise ValueError(f"it unpacks to more than {MAX_UNPACKED_BYTES >> 20} MB")
        return DataUnpickler(io.BytesIO(packed)).load()
    except Exception as error:
        # A damaged pickle can raise almost anything.
        raise ValueError(f"the text is neither JSON nor a compressed pickle: {error}") from None
