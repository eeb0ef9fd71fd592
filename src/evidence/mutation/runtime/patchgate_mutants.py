"""A pytest plug-in that collects once, then forks for each trial that the driver asks for.

A second server forks from before the collection, for mutants that run at import.
"""

from __future__ import annotations

import json
import os
from collections.abc import Generator
from typing import Any

import patchgate_switch as switch
import pytest
from patchgate_forks import choose, request, serve, survey, trial

# Removed, so that a pytest which a test starts is left alone.
FOLDER = os.environ.pop("PATCHGATE_SOCKETS", "")

failures: list[str] = []


@pytest.hookimpl(tryfirst=True)
def pytest_cmdline_main(config: pytest.Config) -> None:
    if FOLDER and hasattr(config.option, "numprocesses"):
        vars(config.option).update(numprocesses=0, dist="no", tx=[])


@pytest.hookimpl(hookwrapper=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> Generator[None, None, None]:
    if FOLDER:
        vars(early_config.known_args_namespace).update(no_cov=True, cov_source=[])
    yield


@pytest.hookimpl(hookwrapper=True)
def pytest_fixture_setup(fixturedef: Any) -> Generator[None, None, None]:
    """What a shared fixture reaches, later tests depend on without running it."""
    if fixturedef.scope == "function" or "survey" not in request:
        yield
        return
    earlier, switch.seen = switch.seen, {}
    yield
    for first, count in switch.seen.items():
        switch.trace(f"s {first} {count}")
    switch.seen = earlier


def pytest_runtest_logreport(report: pytest.TestReport) -> None:
    if report.failed:
        failures.append(report.nodeid)


def pytest_collectreport(report: pytest.CollectReport) -> None:
    if report.failed:
        failures.append(report.nodeid)
        if not request:
            switch.trace(f"t {json.dumps(report.nodeid)}\nf")


@pytest.hookimpl(tryfirst=True)
def pytest_runtestloop(session: pytest.Session) -> None:
    if not FOLDER:
        return
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if reporter:
        # It stays registered, because other plug-ins ask for it.
        vars(reporter).update(_show_progress_info=False)
    items = {item.nodeid: item for item in session.items}

    def passes(name: str, following: str | None) -> bool:
        failures.clear()
        item = items[name]
        # Describing a failure costs more than most tests do.
        vars(item).update(repr_failure=lambda *_, **__: "failed", _repr_failure_py=lambda *_, **__: "failed")
        item.ihook.pytest_runtest_protocol(item=item, nextitem=items[following] if following else None)
        return not failures

    if not request:
        serve(f"{FOLDER}/collected")
    if "survey" in request:
        survey(list(items), passes)
    trial(choose(list(items), failures), passes)


if FOLDER and os.fork() == 0:
    serve(f"{FOLDER}/fresh")
