#!/usr/bin/env python3
"""CPU time of `patchgate sql` and `sqlfluff parse` on the same statements. Needs `pip install sqlfluff==4.5.0`."""

from __future__ import annotations

import argparse
import itertools
import json
import resource
import statistics
import subprocess
import tempfile
from pathlib import Path

CASES = Path(__file__).resolve().parents[2] / "tests/cases/merge/statements.jsonl"
# sqlfluff skips large files, so the statements are spread over several.
PER_FILE = 20


def cpu_seconds(command: list[str]) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    if done.returncode > 1:
        raise SystemExit(done.stderr or done.stdout)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("--sqlfluff", default="sqlfluff")
    parser.add_argument("--statements", type=int, default=1000)
    args = parser.parse_args()

    rows = map(json.loads, CASES.read_text(encoding="utf-8").splitlines())
    valid = itertools.cycle(row["sql"].rstrip(";") + "\n;\n" for row in rows if row["expect"] == "accept")
    with tempfile.TemporaryDirectory() as folder:
        for start in range(0, args.statements, PER_FILE):
            script = "".join(itertools.islice(valid, min(PER_FILE, args.statements - start)))
            Path(folder, f"{start}.sql").write_text(script, encoding="utf-8")
        ours = statistics.median(cpu_seconds([args.binary, "sql", folder, "--dialect", "delta"]) for _ in range(9))
        print(f"patchgate {ours:.3f} s", flush=True)
        theirs = cpu_seconds(
            [args.sqlfluff, "parse", "--dialect=databricks", "--templater=raw", "--format=none", folder]
        )
    print(f"sqlfluff {theirs:.1f} s, {theirs / ours:.0f} times as long")


if __name__ == "__main__":
    main()
