"""A pytest plug-in that collects once, then forks for each trial that the driver asks for.

A second server forks from before the collection, for mutants that run at import.
"""

from __future__ import annotations

import contextlib
import gc
import json
import os
import signal
import socket
import sys
import sysconfig
import tempfile
import time
from collections.abc import Generator, Sequence
from pathlib import Path
from typing import Any, NoReturn

import patchgate_switch as switch
import pytest

# Removed, so that a pytest which a test starts is left alone.
FOLDER = os.environ.pop("PATCHGATE_SOCKETS", "")
_cpu_time, _wall_time, _times, _set_timer, _exit = (
    time.process_time,
    time.monotonic,
    os.times,
    signal.setitimer,
    os._exit,
)

request: dict[str, Any] = {}
failures: list[str] = []


def reap(*_: object) -> None:
    with contextlib.suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass


def serve(name: str) -> None:
    """Returns only in a forked child, with `request` filled in."""
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(f"{FOLDER}/{name}")
    listener.listen(128)
    signal.signal(signal.SIGCHLD, reap)
    gc.freeze()
    while True:
        connection, _ = listener.accept()
        if os.fork() == 0:
            break
        connection.close()
    listener.close()
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    os.setpgid(0, 0)
    connection.sendall(b"%d\n" % os.getpid())
    with connection.makefile("rb") as lines:
        request.update(json.loads(lines.readline()))
    # The driver learns of this process's end when the socket closes.
    request["socket"] = connection.detach()
    os.environ.update(request["environment"])
    tempfile.tempdir = None
    switch.configure()


def cpu_seconds() -> float:
    times = _times()
    return _cpu_time() + times.children_user + times.children_system


def finish(line: str) -> NoReturn:
    switch.trace(line)
    _exit(0)


def passes(item: pytest.Item, following: pytest.Item | None) -> bool:
    failures.clear()
    switch.seen.clear()
    switch.hits = 0
    # Describing a failure costs more than most tests do.
    vars(item).update(repr_failure=lambda *_, **__: "failed", _repr_failure_py=lambda *_, **__: "failed")
    item.ihook.pytest_runtest_protocol(item=item, nextitem=following)
    return not failures


def with_following(items: Sequence[pytest.Item]) -> list[tuple[pytest.Item, pytest.Item | None]]:
    return list(zip(items, [*items[1:], None]))


def survey(items: list[pytest.Item]) -> NoReturn:
    cheapest: dict[tuple[int, int], tuple[float, int]] = {}
    for index, (item, following) in enumerate(with_following(items)):
        switch.trace(f"t {json.dumps(item.nodeid)}")
        cpu, wall = cpu_seconds(), _wall_time()
        has_passed = passes(item, following)
        cost = (cpu_seconds() - cpu, index)
        switch.trace(f"c {cost[0]} {_wall_time() - wall}\nn {switch.hits}" + ("" if has_passed else "\nf"))
        for site in switch.seen.items():
            cheapest[site] = min(cheapest.get(site, cost), cost)
    # Code that a test does not reach a second time has left its result in a cache, where any test may read it.
    switch.trace('t ""')
    again = sorted({index for _, index in cheapest.values()})
    for index, (item, following) in zip(again, with_following([items[index] for index in again])):
        if passes(item, following):
            for (first, count), (_, hitter) in cheapest.items():
                if hitter == index and first not in switch.seen:
                    switch.trace(f"s {first} {count}")
    for path in request["survey"]:
        report_other_copy(Path(path))
    finish("d")


def report_other_copy(path: Path) -> None:
    parts = [] if path.stem == "__init__" else [path.stem]
    for folder in path.parents:
        if not (folder / "__init__.py").exists():
            break
        parts.insert(0, folder.name)
    loaded = getattr(sys.modules.get(".".join(parts)), "__file__", None)
    if not loaded or Path(loaded).name != path.name or Path(loaded).resolve() == path.resolve():
        return
    is_installed = "-packages" in loaded and not loaded.startswith(sysconfig.get_path("stdlib") + "/" + parts[0])
    if is_installed or len(parts) > 1:
        switch.trace(f"x {json.dumps(f'the tests import {loaded}, not the changed {path.name}')}")


def trial(session: pytest.Session) -> NoReturn:
    by_id = {item.nodeid: item for item in session.items}
    chosen = [by_id.pop(name) for name in request["tests"] if name in by_id]
    if "others_but" in request:
        # A mutant that runs at import can rename or add parametrised tests.
        known = set(request["others_but"])
        if set(failures) - known:
            finish("f")
        chosen += [item for name, item in by_id.items() if name not in known]
    for item, following in with_following(chosen):
        switch.trace(f"t {json.dumps(item.nodeid)}")
        _set_timer(signal.ITIMER_PROF, request["tests"].get(item.nodeid, 0))
        if not passes(item, following):
            finish("f")
    finish("d")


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
    if not request:
        serve("collected")
    if "survey" in request:
        survey(session.items)
    trial(session)


if FOLDER and os.fork() == 0:
    serve("fresh")
