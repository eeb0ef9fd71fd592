"""Reports each test that unittest runs to patchgate, and carries out its order. Django's runner is unittest's too.

Every runner ends by running one outermost suite with one result, so that is where this takes hold.
"""

from __future__ import annotations

import contextlib
import os
import sys
import traceback
import unittest
from collections.abc import Callable, Iterator
from typing import Any

from patchgate_order import FILES, MAX_CANARIES, MAX_VALUE_CHARS, ORDER, emit, foreign_copy, imported_files, is_selected

run_suite = unittest.TestSuite.run
depth = 0


def is_unloadable(test: Any) -> bool:
    return type(test).__module__ == "unittest.loader"


def place(test: Any) -> tuple[str, str]:
    """The test's file, and the rest of its id."""
    if hasattr(test, "_dt_test"):
        return os.path.abspath(test._dt_test.filename or ""), str(test._dt_test.name)
    path = getattr(sys.modules.get(type(test).__module__), "__file__", None) or ""
    return os.path.abspath(path), f"{type(test).__name__}::{getattr(test, '_testMethodName', test)}"


def identify(test: Any) -> str:
    path, rest = place(test)
    return f"{os.path.relpath(path, ORDER['tree'])}::{rest}"


def tests_in(suite: Any) -> Iterator[tuple[Any, Any]]:
    """Each test, with the suite that holds it."""
    for test in list(suite):
        yield from tests_in(test) if isinstance(test, unittest.BaseTestSuite) else [(suite, test)]


def select(suite: Any) -> None:
    def is_wanted(test: Any) -> bool:
        if isinstance(test, unittest.BaseTestSuite):
            select(test)
            return True
        if is_unloadable(test):
            return FILES is None or file_of_unloadable(test) in FILES
        return is_selected(*place(test))

    suite._tests[:] = filter(is_wanted, suite)


def file_of_unloadable(test: Any) -> str:
    """The loader gives only the module's name."""
    stem = test._testMethodName.replace(".", os.sep)
    folders = [os.path.abspath(folder) for folder in sys.path if os.path.abspath(folder).startswith(ORDER["tree"])]
    named = [line.split('"')[1] for line in str(getattr(test, "_exception", "")).splitlines() if 'File "' in line]
    guesses = [os.path.join(folder, stem + end) for folder in folders for end in (".py", "/__init__.py")]
    guesses += [path for path in named if path.endswith(stem + ".py")]
    return next(filter(os.path.exists, guesses), str(ORDER["tree"]))


def plant_canaries(suite: Any) -> None:
    """One after the last test of each folder."""

    def canary(self: unittest.TestCase) -> None:
        self.assertEqual(2, 3)

    name = f"test_{ORDER['canary']}"
    ordinary = [pair for pair in tests_in(suite) if place(pair[1])[0].startswith(ORDER["tree"])]
    last_in_folder = {os.path.dirname(place(test)[0]): (holder, test) for holder, test in ordinary}
    for holder, test in list(last_in_folder.values())[:MAX_CANARIES]:
        case = type("Case", (unittest.TestCase,), {name: canary, "__module__": type(test).__module__})
        # By identity, since unittest takes two instances of one test for equal.
        holder._tests.insert(max(at for at, it in enumerate(holder._tests) if it is test) + 1, case(name))


def describe(error: Any) -> dict[str, str]:
    kind, value, calls = error
    frames = list(traceback.walk_tb(calls))
    described = {
        "message": "".join(traceback.format_exception_only(kind, value))[:4000],
        "trace": "".join(f"{frame.f_code.co_filename}:{line}\n" for frame, line in frames),
    }
    # unittest's own message cuts long values.
    sides = next((frame.f_locals for frame, _ in frames if frame.f_code.co_name == "assertEqual"), {})
    with contextlib.suppress(Exception):
        actual, expected = (repr(sides[side])[:MAX_VALUE_CHARS] for side in ("first", "second"))
        described.update(actual=actual, expected=expected)
    return described


class Recorder:
    """Hears all that the runner's own result is told."""

    def __init__(self, tests: list[Any]) -> None:
        self.tests = tests

    def report(self, event: str, test: Any, **fields: object) -> None:
        if isinstance(test, unittest.TestCase):
            emit(event, id=identify(test), **fields)
            return
        # A class's or a module's set-up failed, and is described as `setUpClass (module.Class)`.
        owner = str(test).rpartition("(")[2].rstrip(")")
        for it in self.tests:
            if owner in (type(it).__module__, f"{type(it).__module__}.{type(it).__qualname__}"):
                emit(event, id=identify(it), **fields)

    def addSuccess(self, test: Any) -> None:
        self.report("passed", test)

    def addError(self, test: Any, error: Any) -> None:
        if not is_unloadable(test):
            self.report("failed", test, **describe(error))
            return
        lines = str(error[1]).strip().splitlines() or [""]
        trace = "".join(f"E {line}\n" for line in lines)
        emit("broken", id=os.path.relpath(file_of_unloadable(test), ORDER["tree"]), message=lines[-1], trace=trace)

    addFailure = addError

    def addSubTest(self, test: Any, _subtest: Any, error: Any) -> None:
        if error is not None:
            self.addError(test, error)

    def addSkip(self, test: Any, reason: str) -> None:
        if not is_unloadable(test):
            self.report("skipped", getattr(test, "test_case", test), message=str(reason))

    def addExpectedFailure(self, test: Any, _error: Any) -> None:
        self.report("skipped", test, message="expected to fail")

    def addUnexpectedSuccess(self, test: Any) -> None:
        self.report("failed", test, message="it is expected to fail, and passes")


def both(ours: Callable[..., None], theirs: Callable[..., object]) -> Callable[..., object]:
    def told(*arguments: object) -> object:
        ours(*arguments)
        return theirs(*arguments)

    return told


def run(self: Any, result: Any, debug: bool = False) -> Any:
    global depth
    is_outermost = depth == 0
    if is_outermost:
        begin(self, result)
    depth += 1
    try:
        outcome = run_suite(self, result, debug)
    finally:
        depth -= 1
    if is_outermost:
        emit("imported", ids=imported_files())
        loaded = foreign_copy()
        if loaded:
            emit("foreign", id=loaded)
        emit("finished")
    return outcome


def try_mutants(tests: list[Any]) -> None:
    """It does not return."""
    from patchgate_unittest_mutants import take_over

    by_name: dict[str, Any] = {}
    for nth, test in enumerate(it for it in tests if not is_unloadable(it)):
        name = identify(test)
        # A suite can hold one method several times, with other data in each instance.
        by_name[f"{name}[{nth}]" if name in by_name else name] = test
    take_over(by_name, [str(test) for test in tests if is_unloadable(test)], run_suite)


def begin(suite: Any, result: Any) -> None:
    # A Python that a test starts has no part in the report.
    os.environ.pop("PATCHGATE_UNITTEST", None)
    if "PATCHGATE_SOCKETS" in os.environ:
        try_mutants([test for _, test in tests_in(suite)])
    select(suite)
    if ORDER["canary"]:
        plant_canaries(suite)
    recorder = Recorder([test for _, test in tests_in(suite) if not is_unloadable(test)])
    emit("started", id=ORDER["tree"])
    emit("collected", ids=[identify(test) for test in recorder.tests])
    for name in dir(Recorder):
        if name.startswith("add") and hasattr(result, name) and name not in vars(result):
            setattr(result, name, both(getattr(recorder, name), getattr(result, name)))


def ignore_skip(reason: Any) -> Any:
    """It is used with a reason, or as the decorator itself."""
    return reason if callable(reason) else lambda test: test


setattr(unittest.TestSuite, "run", run)
if ORDER["overrides_skips"]:
    vars(unittest)["skip"] = vars(unittest.case)["skip"] = ignore_skip
if "PATCHGATE_TRACE" in os.environ:
    __import__("patchgate_switch")
