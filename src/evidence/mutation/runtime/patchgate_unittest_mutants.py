"""Takes over from unittest's or Django's runner once it has loaded the tests and made its databases."""

from __future__ import annotations

import copy
import json
import os
import sys
import unittest
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

import patchgate_switch as switch
from patchgate_forks import choose, request, serve, survey, trial


class Result(unittest.TestResult):
    def __init__(self) -> None:
        super().__init__()
        self.reached_by_fixtures: dict[str, dict[int, int]] = {}

    def startTest(self, test: unittest.TestCase) -> None:
        """What the set-up of a module or of its classes reaches, its later tests depend on without running it."""
        super().startTest(test)
        shared = self.reached_by_fixtures.setdefault(type(test).__module__, {})
        shared.update(switch.seen)
        for first, count in shared.items():
            switch.reach(first, count)

    def _exc_info_to_string(self, _error: Any, _test: Any) -> str:
        """Describing a failure costs more than most tests do."""
        return "failed"


def take_over(tests: dict[str, Any], unloadable: list[str], run_suite: Callable[..., object]) -> NoReturn:
    result = Result()

    def count_failures() -> int:
        return len(result.failures) + len(result.errors) + len(result.unexpectedSuccesses)

    def passes(name: str, following: str | None) -> bool:
        before = count_failures()
        # A suite leaves its last class and module set up, unless it takes itself for the outermost.
        vars(result)["_testRunEntered"] = following is not None
        # Some kinds of test can run only once.
        run_suite(unittest.TestSuite([copy.copy(tests[name])]), result)
        if following is None:
            vars(result)["_previousTestClass"] = None
        return count_failures() == before

    # Removed, so that a Python which a test starts is left alone.
    folder, request_file = os.environ.pop("PATCHGATE_SOCKETS"), os.environ.pop("PATCHGATE_REQUEST", "")
    if request_file:
        request.update(json.loads(Path(request_file).read_bytes()))
    else:
        for name in unloadable:
            switch.trace(f"t {json.dumps(name)}\nf")
        if "django.db" in sys.modules:
            # Forks cannot share a connection. A database in memory stays open, and each fork has a copy.
            sys.modules["django.db"].connections.close_all()
        serve(f"{folder}/collected")
    if "survey" in request:
        survey(list(tests), passes)
    # In the runner's own order, since Django puts the tests that empty the database last.
    chosen = set(choose(list(tests), unloadable))
    trial([name for name in tests if name in chosen], passes)
