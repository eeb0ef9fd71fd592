"""Serves the driver's requests, each in a fork of a process that has collected its tests. Python's runners share it."""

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
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NoReturn, Optional

import patchgate_switch as switch

# Runs a test, given its name and that of the one to follow, and says whether it passed.
Passes = Callable[[str, Optional[str]], bool]

_cpu_time, _wall_time, _times, _set_timer, _exit = (
    time.process_time,
    time.monotonic,
    os.times,
    signal.setitimer,
    os._exit,
)

request: dict[str, Any] = {}


def reap(*_: object) -> None:
    with contextlib.suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass


def serve(address: str) -> None:
    """Returns only in a forked child, with `request` filled in."""
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(address)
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


def with_following(names: Sequence[str]) -> list[tuple[str, str | None]]:
    return list(zip(names, [*names[1:], None]))


def attempt(passes: Passes, name: str, following: str | None) -> bool:
    switch.seen.clear()
    switch.hits = 0
    return passes(name, following)


def survey(names: list[str], passes: Passes) -> NoReturn:
    cheapest: dict[tuple[int, int], tuple[float, int]] = {}
    for index, (name, following) in enumerate(with_following(names)):
        switch.trace(f"t {json.dumps(name)}")
        cpu, wall = cpu_seconds(), _wall_time()
        has_passed = attempt(passes, name, following)
        cost = (cpu_seconds() - cpu, index)
        switch.trace(f"c {cost[0]} {_wall_time() - wall}\nn {switch.hits}" + ("" if has_passed else "\nf"))
        for site in switch.seen.items():
            cheapest[site] = min(cheapest.get(site, cost), cost)
    # Code that a test does not reach a second time has left its result in a cache, where any test may read it.
    switch.trace('t ""')
    again = sorted({index for _, index in cheapest.values()})
    for index, (name, following) in zip(again, with_following([names[index] for index in again])):
        if attempt(passes, name, following):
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


def choose(names: list[str], unloadable: list[str]) -> list[str]:
    """The tests that the driver asks for, in its order."""
    present = set(names)
    chosen = [name for name in request["tests"] if name in present]
    if "others_but" in request:
        # A mutant that runs at import can rename or add parametrised tests.
        known = set(request["others_but"])
        if set(unloadable) - known:
            finish("f")
        chosen += [name for name in names if name not in known]
    return chosen


def trial(chosen: list[str], passes: Passes) -> NoReturn:
    for name, following in with_following(chosen):
        switch.trace(f"t {json.dumps(name)}")
        _set_timer(signal.ITIMER_PROF, request["tests"].get(name, 0))
        if not attempt(passes, name, following):
            finish("f")
    finish("d")
