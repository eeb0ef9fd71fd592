#!/usr/bin/env python3
"""Compare `patchgate mutate` with its peers, in CPU seconds and in answers.

    bench/mutation/run.py target/release/patchgate

Needs Linux, cargo, Python 3.11, Node, Go and apt-get. The peers are installed if they are not on PATH.
Results are kept in the work folder; delete one to measure it again. Exits 1 if any answer differs.
"""

from __future__ import annotations

import argparse
import ctypes
import json
import os
import shutil
import statistics
import subprocess
import sys
from dataclasses import asdict
from pathlib import Path

sys.dont_write_bytecode = True
from subjects import SUBJECTS, prepare  # noqa: E402
from tools import TOOLS, Bench, Measure  # noqa: E402

CARGO_PEERS = {"cargo-mutants": "27.1.0", "cargo-gamma": "0.4.0"}
RATIOS = [
    ("cargo-mutants", "cold", "rust"),
    ("cargo-mutants", "warm", "rust"),
    ("cargo-gamma", "cold", "rust"),
    ("mutmut", "cold", "python"),
    ("stryker", "cold", "js"),
    ("rewrite", "warm", "go"),
    ("cold", "plain", "rust"),
    ("warm", "incremental", "rust"),
]
PR_SET_CHILD_SUBREAPER = 36

Results = dict[str, dict[str, Measure]]


def measure(binary: str, work: Path, subjects: list[str], tools: list[str]) -> None:
    # A sandbox's processes outlive their parent by an instant. Adopting them keeps their time in the count.
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1)
    os.environ["PATH"] += f":{work}/peers/bin"
    for subject in (it for it in SUBJECTS if it.name in subjects):
        for name, (tool, languages) in TOOLS.items():
            kept = work / subject.name / f"{name}.result"
            if name not in tools or subject.language not in languages or kept.exists():
                continue
            if name in CARGO_PEERS and not shutil.which(name):
                wanted = f"{name}@{CARGO_PEERS[name]}"
                subprocess.run(["cargo", "install", "--locked", "--root", work / "peers", wanted], check=True)
            result = tool(Bench(subject, prepare(subject, work), binary))
            kept.write_text(json.dumps(asdict(result)))
            print(f"{subject.name}: {name}: {result.cpu:.1f} s, {result.mutants} mutants", file=sys.stderr)


def print_times(results: Results) -> None:
    def cell(found: Measure | None) -> str:
        return "" if found is None else f"{found.cpu:.1f}" + (f" ({found.mutants})" if found.mutants else "")

    print("| CPU seconds (mutants) | hangs | " + " | ".join(TOOLS) + " |\n|" + " --- |" * (len(TOOLS) + 2))
    for name, row in results.items():
        hangs = row["cold"].hangs if "cold" in row else ""
        print(f"| {name} | {hangs} | " + " | ".join(cell(row.get(tool)) for tool in TOOLS) + " |")
    print()
    for above, below, language in RATIOS:
        rows = [results[it.name] for it in SUBJECTS if it.language == language]
        pairs = [(row[above], row[below]) for row in rows if above in row and below in row]
        if pairs:
            whole = statistics.geometric_mean(a.cpu / b.cpu for a, b in pairs)
            each = [a.cpu * b.mutants / (b.cpu * a.mutants) for a, b in pairs if a.mutants and b.mutants]
            per_mutant = f"; per mutant {statistics.geometric_mean(each):.2f}" if each else ""
            print(f"{above} / {below}: {whole:.2f} over {len(pairs)} {language} subjects{per_mutant}")


def count_disagreements(results: Results) -> int:
    total = 0
    for name, row in results.items():
        for other in (it for it in ["rewrite", "cargo-mutants"] if it in row and "cold" in row):
            ours, theirs = row["cold"].answers, row[other].answers
            shared = sorted(ours.keys() & theirs.keys())
            different = [f"{it} is {ours[it]}, not {theirs[it]}" for it in shared if ours[it] != theirs[it]]
            agreed = len(shared) - len(different)
            print(f"{name}: agrees with {other} on {agreed} of {len(shared)}", *different, sep="\n  ")
            total += len(different)
    return total


def main() -> int:
    names = [subject.name for subject in SUBJECTS]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=Path)
    parser.add_argument("--work", type=Path, default=Path.home() / ".cache/patchgate-bench/mutation")
    parser.add_argument("--subjects", nargs="*", choices=names, default=names)
    parser.add_argument("--tools", nargs="*", choices=list(TOOLS), default=list(TOOLS))
    options = parser.parse_args()
    work = options.work.resolve()
    measure(str(options.binary.resolve()), work, options.subjects, options.tools)
    results = {
        name: {path.stem: Measure(**json.loads(path.read_text())) for path in (work / name).glob("*.result")}
        for name in names
    }
    print_times(results)
    return int(count_disagreements(results) > 0)


if __name__ == "__main__":
    sys.exit(main())
