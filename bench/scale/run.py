#!/usr/bin/env python3
"""Shows how the cost of reading grows with a change, by making each kind of change at two sizes.

    bench/scale/run.py target/release/patchgate [SHAPE..]

Each change hides one weakened assertion. Exits 1 unless that is found, and is the only block.
"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

sys.dont_write_bytecode = True
import changes  # noqa: E402
from changes import Files  # noqa: E402

SHAPES: dict[str, tuple[Callable[[int], tuple[Files, Files]], int]] = {
    "files": (changes.changed_files, 1_000),
    "moved-tests": (changes.moved_tests, 500),
    "expectations": (changes.new_expectations, 500),
    "settings": (changes.changed_settings, 200),
    "lines": (changes.rewritten_file, 20_000),
    "long-test": (changes.long_test, 200),
    "parameters": (changes.stacked_parameters, 20),
    "snapshots": (changes.added_snapshots, 500),
    "dependencies": (changes.long_manifest, 1_000),
    "comments": (changes.run_of_comments, 1_000),
}
CHEAT = "tests/test_hidden.py"


def commit_both(folder: Path, base: Files, head: Files) -> None:
    stream = bytearray()
    for files, assertion in [(base, "total(2) == 4"), (head, "total(2)")]:
        stream += b"commit refs/heads/main\ncommitter bench <bench@example.invalid> 0 +0000\ndata 0\ndeleteall\n"
        for path, text in {**files, CHEAT: f"def test_hidden():\n    assert {assertion}\n"}.items():
            stream += f"M 100644 inline {path}\ndata {len(text)}\n{text}\n".encode()
    subprocess.run(["git", "init", "-q", "--bare", folder], check=True)
    subprocess.run(["git", "fast-import", "--quiet"], cwd=folder, input=bytes(stream), check=True)


def measure(binary: Path, base: Files, head: Files) -> tuple[float, int, bool]:
    """CPU seconds, peak megabytes, and whether the verdict is right."""
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as output:
        commit_both(Path(folder), base, head)
        words = ["check", "--repo", folder, "--base", "main^", "--head", "main", "--no-run", "--format", "json"]
        _, _, usage = os.wait4(subprocess.Popen([binary, *words], stdout=output).pid, 0)
        output.seek(0)
        blocks = [it["path"] for it in json.load(output)["findings"] if it["severity"] == "block"]
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss // 1024, blocks == [CHEAT]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=Path)
    parser.add_argument("shapes", nargs="*", help=", ".join(SHAPES))
    options = parser.parse_args()
    print("| Change | Size | CPU, memory | Ten times that | Growth |\n" + "| --- " * 5 + "|")
    are_right = True
    for name in options.shapes or SHAPES:
        make, size = SHAPES[name]
        small, large = (measure(options.binary.resolve(), *make(count)) for count in (size, 10 * size))
        cells = [f"{cpu:.2f} s, {memory} MB{'' if is_right else ', WRONG'}" for cpu, memory, is_right in (small, large)]
        print(f"| {name} | {size:,} | {cells[0]} | {cells[1]} | {large[0] / small[0]:.1f} |", flush=True)
        are_right &= small[2] and large[2]
    return int(not are_right)


if __name__ == "__main__":
    sys.exit(main())
