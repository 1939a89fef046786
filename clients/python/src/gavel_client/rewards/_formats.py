"""Reads the tests of APPS, TACO and LiveCodeBench, and of the data sets that are made from them."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from .. import _json
from .._attributes import TEXTS, Case
from .._errors import NotJudged
from ._packed import decode

# A row has its tests under the first of these that is not null.
COLUMNS = ("input_output", "ground_truth", "reward_model", "verification_info", "test_cases", "tests")
LIVE_CODE_BENCH_COLUMNS = ("public_test_cases", "private_test_cases")
# These may stand beside cases that are in Gavel's own form.
OWN_ATTRIBUTES = ("function", "checker", "interactor", "share_process", "files")
OWN_CASE_KEYS = ("stdin", "expected_output", "arguments", "calls", "expected")
MAX_WRAPPINGS = 8
WHOLE_NUMBER = re.compile(r"0|-?[1-9][0-9]{0,17}")
SCALAR_TYPES = {bool: "bool", int: "long", float: "double", str: "string"}


class BadTests(NotJudged):
    """The tests are missing, unreadable, or cannot tell a solution from a program that does nothing."""


@dataclass(frozen=True)
class Tests:
    """One problem's tests, as `read_tests` gives them."""

    __test__ = False  # pytest would take the class for one of its own.

    cases: Sequence[Case] = field(default=(), repr=False)
    """Empty for a suite or a stored problem."""
    attributes: Mapping[str, Any] = field(default_factory=dict)
    """What else a submission needs, such as `function`."""
    were_unwrapped: bool = False
    """Whether each expected value was taken out of a list of one, which may be what the function returns."""

    @property
    def function_name(self) -> str | None:
        function = self.attributes.get("function")
        return (function.get("name") or function.get("class")) if isinstance(function, Mapping) else function


def read_tests(source: object) -> Tests:
    """Reads a data set's row, or the value or text that holds its tests. Raises `BadTests`."""
    if isinstance(source, Tests):
        return source
    try:
        tests = read(source, 0)
    except ValueError as error:
        raise BadTests(f"the tests cannot be used: {error}") from None
    is_decided_by_program = "checker" in tests.attributes or "interactor" in tests.attributes
    if tests.cases and not is_decided_by_program and all(map(expects_nothing, tests.cases)):
        raise BadTests("no case expects anything, so a program that does nothing would pass")
    return tests


def has_tests(source: object) -> bool:
    """Whether `read_tests` can read it. This is for filtering a data set."""
    try:
        read_tests(source)
    except BadTests:
        return False
    return True


def expects_nothing(case: Case) -> bool:
    return case.get("expected") is None and not (case.get("expected_output") or "").strip()


def read(source: object, depth: int) -> Tests:
    if depth > MAX_WRAPPINGS:
        raise ValueError(f"they are wrapped more than {MAX_WRAPPINGS} times")
    value = plain(source)
    if isinstance(value, str):
        return read(decode(value), depth + 1)
    if not value:
        raise ValueError("there are none")
    if isinstance(value, list):
        return from_entries(value, {})
    if not isinstance(value, Mapping):
        raise ValueError(f"they are of the type {type(value).__name__}")

    # A table gives every row each column, with null where it has no value.
    row = {key: item for key, item in value.items() if item is not None}
    if not row:
        raise ValueError("there are none")
    if "inputs" in row and "outputs" in row:
        return from_pairs(as_list(row["inputs"]), as_list(row["outputs"]), function_in(row))
    if any(column in row for column in LIVE_CODE_BENCH_COLUMNS):
        return from_entries(
            [it for column in LIVE_CODE_BENCH_COLUMNS for it in as_list(row.get(column))], row
        )
    if "test_suite" in row:
        return Tests(attributes={"test_suite": row["test_suite"]})
    # Many data sets have a problem's statement under this name, so only alone is it an id.
    if row.keys() == {"problem"}:
        return Tests(attributes=row)
    for column in COLUMNS:
        if column in row:
            inner = decoded(row[column])
            return from_entries(inner, row) if isinstance(inner, list) else read(inner, depth + 1)
    known = ", ".join(["inputs and outputs", *LIVE_CODE_BENCH_COLUMNS, *COLUMNS, "test_suite"])
    raise ValueError(f"expected one of {known}, but found {', '.join(map(str, row))[:200]}")


def from_entries(entries: list[Any], row: Mapping[str, Any]) -> Tests:
    """Reads a list with an object for each case. `row` is what the list stands in."""
    if not entries:
        raise ValueError("there are none")
    if not all(isinstance(entry, Mapping) for entry in entries):
        raise ValueError("each must be an object with input and output; assert statements are not read")
    if all(any(key in entry for key in OWN_CASE_KEYS) for entry in entries):
        # Null is a value that a function can return. In any other key it is a table's filler.
        cases: list[Any] = [
            {
                key: it
                for key, it in entry.items()
                if it is not None or (key == "expected" and row.get("function"))
            }
            for entry in entries
        ]
        if not all(isinstance(case.get(key, ""), str | bytes) for case in cases for key in TEXTS):
            raise ValueError("stdin and expected_output must be texts")
        return Tests(cases, {key: row[key] for key in OWN_ATTRIBUTES if key in row})
    if not all("input" in entry and "output" in entry for entry in entries):
        raise ValueError("each must have input and output")
    function = function_in(row) or function_in(entries[0])
    kinds = (entries[0].get("testtype"), entries[0].get("type"))
    if function is None and ("functional" in kinds or "function_call" in kinds):
        raise ValueError("they call a function, but its name is missing; pass the row with its metadata")
    return from_pairs([it["input"] for it in entries], [it["output"] for it in entries], function)


def function_in(holder: Mapping[str, Any]) -> str | None:
    metadata = holder.get("metadata")
    if isinstance(metadata, str) and metadata.lstrip().startswith("{"):
        metadata = decode(metadata)
    name = holder.get("fn_name") or (metadata.get("func_name") if isinstance(metadata, Mapping) else None)
    return str(name) if name else None


def from_pairs(inputs: list[Any], outputs: list[Any], function: str | None) -> Tests:
    if len(inputs) != len(outputs):
        raise ValueError(f"there are {len(inputs)} inputs and {len(outputs)} outputs")
    if not inputs:
        raise ValueError("there are none")
    inputs, outputs = [plain(it) for it in inputs], [plain(it) for it in outputs]
    if function is None:
        pairs = zip(inputs, outputs, strict=True)
        return Tests([{"stdin": stream(given), "expected_output": stream(wanted)} for given, wanted in pairs])

    are_wrapped = False
    if all(isinstance(it, str) for it in inputs):
        # LiveCodeBench has a line of JSON for each argument, and the returned value as JSON.
        inputs = [[json_value(line) for line in it.split("\n") if line.strip()] for it in inputs]
        outputs = [json_value(it) if isinstance(it, str) else it for it in outputs]
    elif all(isinstance(it, list) for it in inputs):
        # APPS and TACO put each returned value in a list of one for some sites' problems, and not for others.
        are_wrapped = all(isinstance(it, list) and len(it) == 1 for it in outputs)
        outputs = [it[0] for it in outputs] if are_wrapped else outputs
    else:
        raise ValueError("a function's inputs must all be lists of arguments, or all be lines of JSON")
    cases: list[Case] = [
        {"arguments": given, "expected": wanted} for given, wanted in zip(inputs, outputs, strict=True)
    ]
    try:
        _json.dumps(cases)
    except (TypeError, ValueError) as error:
        raise ValueError(f"a value cannot be sent: {error}") from None
    return Tests(cases, {"function": signature(function, inputs)}, are_wrapped)


def stream(value: object) -> str:
    """A standard input or output is a text, or a list of lines, of which each may be a list of words."""
    if isinstance(value, list):
        lines = (
            " ".join(map(str, line)) if isinstance(line, list) else str(line) for line in map(plain, value)
        )
        value = "".join(line.removesuffix("\n") + "\n" for line in lines)
    return "" if value is None else str(value).removeprefix("\ufeff").replace("\r\n", "\n")


def signature(name: str, inputs: list[list[Any]]) -> str | dict[str, Any]:
    """JSON has made text of a dict's integer keys. The data sets undo that for a function's only argument."""
    if not all(len(arguments) == 1 and isinstance(arguments[0], dict) for arguments in inputs):
        return name
    keys = [str(key) for (table,) in inputs for key in table]
    value_type = common_type([value for (table,) in inputs for value in table.values()])
    if not keys or value_type is None or not all(map(WHOLE_NUMBER.fullmatch, keys)):
        return name
    return {"name": name, "parameters": [{"name": "table", "type": f"map<long,{value_type}>"}]}


def common_type(values: list[Any]) -> str | None:
    """The server's name for the type that all of the values have, if they have one."""
    types = {type(value) for value in values} or {int}
    if types == {list}:
        item_type = common_type([item for value in values for item in value])
        return item_type and f"{item_type}[]"
    if types == {int, float}:
        return "double"
    return SCALAR_TYPES.get(types.pop()) if len(types) == 1 else None


def json_value(text: str) -> Any:
    try:
        return _json.loads(text)
    except (ValueError, RecursionError):
        raise ValueError(f"an argument or a returned value is not JSON: {text[:80]!r}") from None


def as_list(source: object) -> list[Any]:
    value = decoded(source)
    if value is not None and not isinstance(value, list):
        raise ValueError(f"expected a list, but found a value of the type {type(value).__name__}")
    return value or []


def decoded(source: object) -> Any:
    """LiveCodeBench's pickle holds a JSON text, so a text may need decoding twice."""
    value = plain(source)
    for _ in range(2):
        value = decode(value) if isinstance(value, str) else value
    return value


def plain(value: object) -> Any:
    """A Parquet file that is read through pandas has numpy's arrays where the data had lists."""
    if hasattr(value, "tolist"):
        return value.tolist()
    return list(value) if isinstance(value, tuple) else value
