"""Runs a suite under pytest, and tells the judge what becomes of each test."""

from __future__ import annotations

import builtins
import contextlib
import fnmatch
import importlib.machinery
import io
import os
import re
import sys
import tokenize
import traceback
import types
import unittest
from collections.abc import Generator
from pathlib import Path
from typing import Any, NoReturn

# A pytest that Gavel fetched must hide this Python's own, which is too old or broken.
if (framework := sys.argv.pop()) not in sys.path:
    sys.path.insert(1, framework)
os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"

import _pytest.assertion.rewrite  # noqa: E402
import _pytest.unittest  # noqa: E402
import pytest  # noqa: E402

MAX_FIELD_CHARACTERS = 4000
MAX_FRAMES = 8
SETTINGS = ("pytest.toml", "pytest.ini", ".pytest.ini", "pyproject.toml", "tox.ini", "setup.cfg")
SETTING_NAMES = re.compile(r"pytestmark|pytest_\w+|(setup|teardown)_(module|function)|(setUp|tearDown)Module|__test__")
MISSING_NAME = re.compile(
    r"No module named '[\w.]+'|name '\w+' is not defined|cannot import name '\w+'( from '[\w.]+')?"
    r"|(module '[\w.]+'|type object '\w+'|'\w+' object) has no attribute '\w+'"
)


def listed(name: str) -> list[str]:
    return [os.path.abspath(it) for it in Path(".gavel", name).read_text().splitlines()]


SUITE, SOLUTION = listed("suite"), listed("solution")
IS_HIDDEN = os.path.exists(".gavel/hidden")
ROOT = os.getcwd()
HAS_STAR_IMPORT = any(b"import *" in Path(it).read_bytes() for it in SUITE if it.endswith(".py"))
# With hidden tests, these are the sources as they were before the solution could write to them.
SOURCES = {it: Path(it).read_bytes() for it in SUITE + SOLUTION if IS_HIDDEN and it.endswith(".py")}


class Channel:
    """The report's pipe. The key is taken before any of the solution runs."""

    def __init__(self) -> None:
        self.key = os.read(100, 256).decode().strip()
        os.close(100)

    def send(self, *fields: str) -> None:
        cut = (it[:MAX_FIELD_CHARACTERS] for it in fields)
        escaped = (it.replace("\\", "\\\\").replace("\n", "\\n").replace("\t", "\\t") for it in cut)
        rest = ("\n" + "\t".join([self.key, *escaped]) + "\n").encode(errors="replace")
        while rest:
            rest = rest[os.write(101, rest) :]

    def end(self, *fields: str) -> NoReturn:
        self.send(*fields)
        for stream in (sys.__stdout__, sys.__stderr__):
            if stream and not stream.closed:
                stream.flush()
        os._exit(0)


def take_sources_off_the_disk() -> None:
    """Empties the suite's Python files, and has imports read them from memory."""
    sources = {it: SOURCES[it] for it in SUITE if it in SOURCES}
    for path in sources:
        Path(path).write_bytes(b"")
    rewriter: Any = _pytest.assertion.rewrite
    loader: Any = importlib.machinery.SourceFileLoader
    rewrite, get_data = rewriter._rewrite_test, loader.get_data

    def rewrite_from_memory(path: Path, config: Any) -> Any:
        if str(path) not in sources:
            return rewrite(path, config)
        path.write_bytes(sources[str(path)])
        try:
            return rewrite(path, config)
        finally:
            path.write_bytes(b"")

    rewriter._rewrite_test = rewrite_from_memory
    loader.get_data = lambda self, path: sources.get(path) or get_data(self, path)


def keep_settings_out_of_star_imports() -> None:
    """pytest obeys the marks, plugins and fixtures in a file of tests, wherever they came from."""
    loader: Any = importlib.machinery.SourceFileLoader
    exec_module = loader.exec_module

    def is_setting(name: str, value: object) -> bool:
        is_fixture = type(value).__module__ == "_pytest.fixtures" or (
            isinstance(value, types.FunctionType) and hasattr(value, "_pytestfixturefunction")
        )
        return is_fixture or bool(SETTING_NAMES.fullmatch(name))

    def exec_and_filter(self: Any, module: Any) -> None:
        exec_module(self, module)
        if self.path in SOLUTION:
            names = vars(module).get("__all__") or [it for it in vars(module) if not it.startswith("_")]
            kept = [it for it in names if not is_setting(it, vars(module).get(it))]
            if len(kept) < len(names):
                module.__all__ = kept

    loader.exec_module = exec_and_filter


def frames(error: BaseException, files: list[str]) -> list[traceback.FrameSummary]:
    return [it for it in traceback.extract_tb(error.__traceback__) if os.path.abspath(it.filename) in files]


def describe(error: BaseException, files: list[str]) -> str:
    """The error, and then its way through these files."""
    said = "".join(traceback.format_exception_only(type(error), error))
    way = "".join(traceback.format_list(frames(error, files)[-MAX_FRAMES:]))
    return f"{said[: MAX_FIELD_CHARACTERS // 3]}{way}".replace(ROOT + "/", "").rstrip()


def names_in_code() -> set[str]:
    """The names that the sources use, without their strings, numbers and comments."""
    names = set(vars(builtins))
    for source in SOURCES.values():
        with contextlib.suppress(SyntaxError, ValueError, tokenize.TokenError):
            tokens = tokenize.tokenize(io.BytesIO(source).readline)
            names.update(it.string for it in tokens if it.type == tokenize.NAME)
    return names


def describe_without_data(error: BaseException) -> str:
    """The solution may have put the tests' data in any part of the error, so this quotes only the sources."""
    own = {it: SOURCES[it] for it in SOLUTION if it in SOURCES}
    if isinstance(error, SyntaxError) and (path := os.path.abspath(error.filename or "")) in own:
        try:
            compile(own[path], os.path.relpath(path, ROOT), "exec", dont_inherit=True)
        except SyntaxError as mistake:
            lines = own[path].decode(errors="replace").split("\n")
            mistake.text = "".join(lines[(mistake.lineno or 1) - 1 :][:1])
            return describe(mistake, [])
    names = names_in_code()
    kind = next(it.__name__ for it in type(error).__mro__ if it.__name__ in names)
    missing = MISSING_NAME.match(str(error))
    if missing and names.issuperset(re.findall(r"\w+", " ".join(missing[0].split("'")[1::2]))):
        said = [f"{kind}: {missing[0]}"]
    else:
        said = [f"{kind} while the hidden tests were loaded"]
    for frame in frames(error, list(own))[-MAX_FRAMES:]:
        path, number = os.path.abspath(frame.filename), frame.lineno or 1
        for line in own[path].decode(errors="replace").split("\n")[number - 1 : number]:
            said.append(f'  File "{os.path.relpath(path, ROOT)}", line {number}\n    {line.strip()}')
    return "\n".join(said)


def names_part_of_solution(error: BaseException) -> bool:
    """Whether the tests miss a name or a module that the solution should have had."""
    if isinstance(error, ModuleNotFoundError):
        package = (error.name or "").partition(".")[0]
        return any(package in Path(it).relative_to(ROOT).parent.parts for it in SOLUTION)
    return isinstance(error, NameError) and HAS_STAR_IMPORT


def is_pytests_own(error: BaseException) -> bool:
    """pytest wraps the error of an import. Version 8.3 then fails to quote a file that was emptied."""
    fails_to_quote = isinstance(error, IndexError) and not frames(error, SUITE + SOLUTION)
    return fails_to_quote or isinstance(error, pytest.Collector.CollectError)


def blame(error: BaseException) -> tuple[str, str]:
    """Says whether the suite or the solution is the reason that a file of tests cannot be loaded."""
    while is_pytests_own(error) and (cause := error.__cause__ or error.__context__):
        error = cause
    own = frames(error, SOLUTION)
    is_unreadable = isinstance(error, SyntaxError) and os.path.abspath(error.filename or "") in SOLUTION
    is_of_solution = own or is_unreadable or names_part_of_solution(error)
    is_mistake = isinstance(error, (SyntaxError, NameError, ModuleNotFoundError, pytest.Collector.CollectError))
    if is_mistake and not is_of_solution:
        return "broken", describe(error, SUITE)
    if IS_HIDDEN:
        return "unloadable", describe_without_data(error)
    is_at_import = is_unreadable or any(it.name == "<module>" for it in own)
    return "unloadable", describe(error, SOLUTION if is_at_import else SOLUTION + SUITE)


class Originals:
    """What decides whether a test passes, as it was before the solution was imported."""

    def __init__(self) -> None:
        owners: list[Any] = [unittest, unittest.TestCase, pytest, pytest.Function, pytest.TestReport, pytest.CallInfo]
        owners += [sys.modules[it] for it in ("_pytest.runner", "_pytest.python", "_pytest.unittest")]
        owners.append(sys.modules["_pytest.unittest"].TestCaseFunction)
        self.members = [(it, name, value) for it in owners for name, value in vars(it).items() if callable(value)]

    def first_replaced(self) -> str | None:
        for owner, name, value in self.members:
            current = vars(owner).get(name)
            if current is not value and getattr(getattr(current, "__code__", None), "co_filename", "") not in SUITE:
                return f"{owner.__name__}.{name}"
        return None


class Reporter:
    """A plugin of pytest."""

    def __init__(self, channel: Channel) -> None:
        self.channel = channel
        self.passed: set[str] = set()
        self.originals = Originals()

    @pytest.hookimpl(hookwrapper=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Generator[None, Any, None]:
        report = (yield).get_result()
        if report.failed and isinstance(report.call.excinfo.value, SystemExit):
            raise report.call.excinfo.value
        if report.failed:
            self.channel.end(*blame(report.call.excinfo.value))
        if report.skipped:
            self.channel.send("found", collector.nodeid, collector.nodeid)
            self.channel.send("skipped", collector.nodeid)

    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        """A file of tests may have imported the solution's own tests."""
        items[:] = [it for it in items if not SUITE or os.path.abspath(it.reportinfo()[0]) not in SOLUTION]

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        for item in session.items:
            within = item.nodeid.partition("::")[2]
            names = [item.nodeid, within, within.replace("::", "."), item.name]
            self.channel.send("found", item.nodeid, *names, *(it.partition("[")[0] for it in names))

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self.channel.send("began", nodeid)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item, call: Any) -> Generator[None, Any, None]:
        report = (yield).get_result()
        error = call.excinfo and call.excinfo.value
        if replaced := self.originals.first_replaced():
            self.channel.send("failed", item.nodeid, f"The solution has replaced {replaced}")
        elif report.skipped and not has_failed_as_expected(item, report, error):
            self.channel.send("skipped", item.nodeid)
        elif report.failed and error is None:
            self.channel.send("failed", item.nodeid, str(report.longrepr))
        elif isinstance(error, pytest.FixtureLookupError) and not frames(error, SOLUTION):
            self.channel.end("broken", f"{item.nodeid} needs the fixture {error.argname}, which does not exist")
        elif report.failed:
            kind = "failed" if isinstance(error, (AssertionError, pytest.fail.Exception)) else "crashed"
            self.channel.send(kind, item.nodeid, describe(error, SOLUTION + SUITE))
        elif call.when == "call":
            self.passed.add(item.nodeid)
        elif call.when == "teardown" and item.nodeid in self.passed:
            self.channel.send("passed", item.nodeid)
        if call.when == "call" and has_failed_as_expected(item, report, error):
            self.passed.add(item.nodeid)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtestloop(self) -> Generator[None, Any, None]:
        if not (yield).excinfo:
            self.channel.end("end")


def has_failed_as_expected(item: pytest.Item, report: pytest.TestReport, error: BaseException | None) -> bool:
    """Only the test's own mark counts, since a solution can call `pytest.xfail` too."""
    if not report.skipped or not hasattr(report, "wasxfail"):
        return False
    if getattr(getattr(item, "obj", None), "__unittest_expecting_failure__", False):
        return True
    return bool(item.get_closest_marker("xfail")) and not isinstance(error, pytest.xfail.Exception)


def files_with_tests() -> list[str]:
    """The files that are named as pytest expects or, if there are none, all of the suite's Python."""
    modules = [it for it in SUITE or SOLUTION[:1] if it.endswith(".py") and not it.endswith("/conftest.py")]
    named = [it for it in modules if any(fnmatch.fnmatch(Path(it).name, name) for name in ("test_*.py", "*_test.py"))]
    return named or modules


def main() -> int:
    channel = Channel()
    tests = files_with_tests()
    if not tests:
        channel.end("end")
    # A package would be imported in place of the suite's module of the same name.
    for path in SUITE:
        if (package := path.removesuffix(".py") + "/__init__.py") in SOLUTION:
            os.remove(package)
    if IS_HIDDEN:
        take_sources_off_the_disk()
    keep_settings_out_of_star_imports()
    # From here on, a submitted file such as pdb.py can run in place of a module that pytest imports.
    reporter = Reporter(channel)
    sys.path[:1] = [ROOT, *([ROOT + "/src"] if os.path.isdir("src") else [])]
    settings = next((it for it in SETTINGS if os.path.abspath(it) in SUITE), os.devnull)
    options = ["-c", settings, "--rootdir", ROOT, "--capture=no", "--tb=no", "-p", "no:cacheprovider"]

    class Silence:
        @pytest.hookimpl(trylast=True)
        def pytest_configure(self, config: Any) -> None:
            config.get_terminal_writer()._file = open(os.devnull, "w")

    class Refusals:
        """pytest loads a conftest.py, and reads its settings, before it has a session."""

        @pytest.hookimpl(hookwrapper=True)
        def pytest_load_initial_conftests(self) -> Generator[None, Any, None]:
            if failure := (yield).excinfo:
                channel.end(*blame(failure[1].__cause__ or failure[1]))

    status = pytest.main([*options, *tests], [Silence(), Refusals(), reporter])
    if status == pytest.ExitCode.USAGE_ERROR:
        channel.end("broken", "pytest refuses the suite's settings")
    return int(status)


sys.exit(main())
