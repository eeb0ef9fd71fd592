"""Decides which mutant is on, and records which are reached. Mutated modules call `pick` as a builtin."""

from __future__ import annotations

import builtins
import os
import sys

# Held here because tests may mock them.
_write, _exit = os.write, os._exit

active = 0
limit = sys.maxsize
hits = 0
seen: dict[int, int] = {}
_trace = -1


def configure() -> None:
    """Takes the settings from the environment, which a test's subprocesses inherit."""
    global active, limit, _trace
    active = int(os.environ.get("PATCHGATE_MUTANT", 0))
    limit = int(os.environ.get("PATCHGATE_HITS", sys.maxsize))
    _trace = os.open(os.environ.get("PATCHGATE_TRACE", os.devnull), os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)


def trace(line: str) -> None:
    _write(_trace, f"{line}\n".encode(errors="replace"))


def reach(first: int, count: int) -> None:
    seen[first] = count
    trace(f"r {first} {count}")


def pick(first: int, count: int) -> bool:
    global hits
    hits += 1
    if active:
        if hits > limit:
            trace("h")
            _exit(86)
        return first <= active < first + count
    if first not in seen:
        reach(first, count)
    elif not hits & 0xFFFF:
        trace(f"n {hits}")
    return False


configure()
vars(builtins)["_patchgate_pick"] = pick
