"""What the plug-ins for pytest and unittest share: patchgate's order, and the file for their events."""

from __future__ import annotations

import json
import os
import re
import sys
from pathlib import Path
from types import ModuleType
from typing import Any


def on_disk(path: str) -> str:
    """The gate writes a byte of a name that is not UTF-8 as a backslash and three octal digits."""
    return os.fsdecode(re.sub(rb"\\(134|[23][0-7]{2})", lambda it: bytes([int(it[1], 8)]), path.encode()))


def ordered(key: str) -> set[str] | None:
    """Ids that start with a file's path and `::`."""
    if ORDER[key] is None:
        return None
    return {on_disk(path) + sign + rest for path, sign, rest in (it.partition("::") for it in ORDER[key])}


ORDER: dict[str, Any] = json.loads(Path(__file__).with_name("order.json").read_text(encoding="utf-8"))
FILES: set[str] | None = None if ORDER["files"] is None else set(map(on_disk, ORDER["files"]))
TESTS, NAMES = ordered("tests"), ordered("names")
# Opened now, since tests may replace `open`, the file system or `json`.
RESULTS = os.open(ORDER["results"], os.O_WRONLY | os.O_CREAT | os.O_APPEND)
write, encode = os.write, json.JSONEncoder().encode
MAX_CANARIES = 20
MAX_VALUE_CHARS = 100_000


def emit(event: str, **fields: object) -> None:
    write(RESULTS, (encode({"event": event, **fields}) + "\n").encode())


def is_selected(path: str, within_file: str) -> bool:
    """`within_file` is the rest of the test's id: its classes, its name and its row."""
    name = within_file.partition("[")[0].rpartition("::")[2]
    choices = [(FILES, path), (TESTS, f"{path}::{within_file}"), (NAMES, f"{path}::{name}")]
    return all(chosen is None or own in chosen for chosen, own in choices)


def imported_files() -> list[str]:
    """A lazy module would load itself if it were asked for an attribute in the usual way."""
    modules = [module for module in list(sys.modules.values()) if issubclass(type(module), ModuleType)]
    files = [object.__getattribute__(module, "__dict__").get("__file__") for module in modules]
    return [file for file in files if isinstance(file, str) and "-packages" in file and file.isprintable()]


def foreign_copy() -> str | None:
    """A changed module that was imported from somewhere other than the tree under test."""
    for changed in map(Path, ORDER["changed"]):
        top = changed.parent
        while (top / "__init__.py").exists():
            top = top.parent
        if top == changed.parent and top.name != "src":
            continue
        parts = [part for part in changed.relative_to(top).with_suffix("").parts if part != "__init__"]
        loaded = getattr(sys.modules.get(".".join(parts)), "__file__", None) or ""
        if loaded and ("-packages" in loaded or not os.path.abspath(loaded).startswith(ORDER["tree"])):
            return loaded
    return None
