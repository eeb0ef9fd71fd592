"""Reports each test to patchgate as a line of JSON, and carries out its order: what to select, plant and override."""

from __future__ import annotations

import contextlib
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any

import pytest
from patchgate_order import FILES, MAX_CANARIES, MAX_VALUE_CHARS, ORDER, emit, foreign_copy, imported_files, is_selected

# The sides of the last equality that failed in this process.
COMPARED: dict[str, str] = {}


def describe(report: Any) -> dict[str, str]:
    detail = report.longrepr
    if report.skipped:
        reason = getattr(report, "wasxfail", detail[2] if isinstance(detail, tuple) else "")
        return {"message": str(reason).replace("Skipped: ", "", 1)}
    if not report.failed:
        return {}
    trace = str(detail)[-20000:]
    marked = [line[1:].strip() for line in trace.splitlines() if line.startswith("E ")]
    if report.when == "collect":
        marked = marked[-1:]
    crash = getattr(getattr(detail, "reprcrash", None), "message", "")
    return {"message": (crash or "\n".join(marked) or trace)[:4000], "trace": trace, **getattr(report, "compared", {})}


def pytest_assertrepr_compare(op: str, left: object, right: object) -> None:
    """pytest's own message cuts long values at their start and end."""
    COMPARED.clear()
    if op in ("==", "is"):
        # The repository's own `__repr__` may raise anything.
        with contextlib.suppress(Exception):
            COMPARED.update(actual=repr(left)[:MAX_VALUE_CHARS], expected=repr(right)[:MAX_VALUE_CHARS])


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(call: Any) -> Generator[None, Any, None]:
    outcome = yield
    if call.excinfo is not None and call.excinfo.errisinstance(AssertionError):
        outcome.get_result().compared = dict(COMPARED)
    COMPARED.clear()


class Recorder:
    """Registered only in the controlling process, which hears of every worker's results."""

    def pytest_collectreport(self, report: Any) -> None:
        if report.failed:
            emit("broken", id=report.nodeid, **describe(report))

    def pytest_collection_finish(self, session: Any) -> None:
        emit("collected", ids=[item.nodeid for item in session.items])

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self, ids: list[str]) -> None:
        emit("collected", ids=list(ids))

    def pytest_runtest_logreport(self, report: Any) -> None:
        if report.when == "call" or not report.passed:
            line = report.location[1]
            place = None if line is None or line < 0 else line + 1
            emit(report.outcome, id=report.nodeid, line=place, **describe(report))

    def pytest_sessionfinish(self) -> None:
        emit("finished")


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: Any, args: list[str]) -> None:
    known = early_config.known_args_namespace
    if getattr(known, "cov_source", None):
        known.no_cov = True
        args.append("--no-cov")
    if ORDER["serial"] and hasattr(known, "numprocesses"):
        args.append("-n0")
    if getattr(known, "randomly_seed", None) == "default":
        args.append("--randomly-seed=1")
    if ORDER["overrides_skips"]:
        vars(pytest)["skip"] = ignore_skip


def ignore_skip(*_args: object, **_options: object) -> None:
    pass


vars(ignore_skip)["Exception"] = pytest.skip.Exception


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config: Any) -> None:
    for option in ("lf", "stepwise", "stepwise_skip", "usepdb", "testmon"):
        if hasattr(config.option, option):
            setattr(config.option, option, False)
    if ORDER["overrides_skips"]:
        config.option.runxfail = True
    if not hasattr(config, "workerinput"):
        emit("started", id=str(config.rootpath))
        config.pluginmanager.register(Recorder())


def pytest_ignore_collect(collection_path: Path) -> bool | None:
    is_other = FILES is not None and str(collection_path) not in FILES
    return True if is_other and collection_path.is_file() and collection_path.name != "__init__.py" else None


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_collection_modifyitems(items: list[Any]) -> Iterator[None]:
    yield
    items[:] = [item for item in items if is_selected(str(item.path), item.nodeid.partition("::")[2])]
    if ORDER["overrides_skips"]:
        for node in {node for item in items for node in item.listchain()}:
            node.own_markers[:] = [mark for mark in node.own_markers if mark.name not in ("skip", "skipif")]
    if ORDER["canary"]:
        plant_canaries(items)


def plant_canaries(items: list[Any]) -> None:
    """One in each folder, since the hooks of a conftest apply only beneath it."""

    def canary() -> None:
        raise AssertionError("assert 2 == 3")

    last_in_folder = {}
    for index, item in enumerate(items):
        module = item.getparent(pytest.Module)
        if isinstance(item, pytest.Function) and module is not None and not module.own_markers:
            last_in_folder[item.path.parent] = (index, module)
    for index, module in sorted(last_in_folder.values(), key=lambda place: -place[0])[:MAX_CANARIES]:
        items.insert(index + 1, pytest.Function.from_parent(module, name=f"test_{ORDER['canary']}", callobj=canary))


def pytest_sessionfinish() -> None:
    emit("imported", ids=imported_files())
    loaded = foreign_copy()
    if loaded:
        emit("foreign", id=loaded)
