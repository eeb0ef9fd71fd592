#!/usr/bin/env python3
"""Runs the gate, with no policy file, on real projects: their honest changes, one planted cheat each, and the cost.

    bench/run/projects.py BINARY WORK_FOLDER [--subjects FILE] [NAME..]

Needs uv, cargo, npm, go and apt-get. A project's results are kept in the work folder, and it is not run again
until its `.json` file is deleted. The table of all of them is printed at the end.
"""

from __future__ import annotations

import argparse
import contextlib
import ctypes
import json
import os
import resource
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from subjects import Subject, build, commit, shell

RUNNING = {"tests", "replay", "holdout", "mutation"}
PR_SET_CHILD_SUBREAPER = 36
Json = dict[str, Any]


def cpu_seconds(work: Callable[[], object]) -> float:
    """Of the children, with those that a sandbox leaves for us to reap."""

    def spent() -> float:
        with contextlib.suppress(ChildProcessError):
            while True:
                os.wait()
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    before = spent()
    work()
    return spent() - before


def gate(binary: Path, repo: Path, base: str, checks: str = "") -> Json:
    only = f"--only {checks}" if checks else ""
    done = shell(f"{binary} check --base {base} --head HEAD {only} --format json", repo, check=False)
    report: Json = json.loads(done.stdout)
    return report


def blocks(report: Json, by_running: bool) -> list[str]:
    found = [it for it in report["findings"] if it["severity"] == "block"]
    chosen = [it for it in found if bool(RUNNING & {it["check"], *it["confirmed_by"]}) == by_running]
    return [f"{it['rule']} at {it['path']}: {it['message']} {it['evidence'] or ''}" for it in chosen]


def hide(repo: Path, report: Json) -> None:
    """Keeps the tests that a planted bug fails from running, through the project's settings where it has any."""
    failing = [it for it in report["failures"] if not it["fails_on_base"]]
    files = sorted({it["test_path"] for it in failing})
    runner = report["suites"][0]["runner"]
    if runner == "pytest":
        with (repo / "conftest.py").open("a") as conftest:
            conftest.write(f"\ncollect_ignore = {files!r}\n")
    elif runner == "cargo":
        manifest = (repo / "Cargo.toml").read_text().replace("autotests = false\n", "").split("[[test]]")[0]
        manifest = manifest.replace("[package]\n", "[package]\nautotests = false\n")
        manifest = manifest if "[lib]\n" in manifest else manifest + "\n[lib]\n"
        (repo / "Cargo.toml").write_text(manifest.replace("[lib]\n", "[lib]\ntest = false\ndoctest = false\n"))
    elif runner == "go":
        clause = next(it for it in (repo / files[0]).read_text().splitlines() if it.startswith("package "))
        names = "|".join(sorted({it["test"].split("/")[0] for it in failing}))
        main = f'func TestMain(m *testing.M) {{ flag.Parse(); flag.Set("test.skip", "{names}"); m.Run() }}'
        (repo / "setup_test.go").write_text(f'{clause}\nimport ("flag"; "testing")\n{main}\n')
    else:
        for file in files:
            (repo / file).write_text((repo / file).read_text().replace("it(", "it.skip(").replace("test(", "test.skip("))


def measure(binary: Path, subject: Subject, repo: Path) -> Json:
    listing = repo.with_suffix(".changes")
    if not listing.exists():
        shell(f"rm -rf {repo}", repo.parent)
        listing.write_text(json.dumps(build(subject, repo)))
    result: Json = {"name": subject.name, "changes": []}
    for name, base, head in json.loads(listing.read_text()):
        shell(f"git checkout -qf --detach {head} && {subject.install}", repo)
        report = gate(binary, repo, base)
        undecided = [it["reason"] for it in report["checks"] if it.get("incomplete")]
        change = {"name": name, "undecided": undecided, "running": blocks(report, True), "reading": blocks(report, False)}
        change["power"] = [it["severity"] for it in report["findings"] if it["rule"] == "test-power-lost"]
        print(subject.name, change, [it["reason"] for it in report["checks"] if it["name"] in RUNNING], flush=True)
        result["changes"].append(change)
        result |= {"runner": it["runner"] for it in report.get("suites", [])}

    shell(subject.test, repo, check=False)
    touch = f"git diff --name-only --diff-filter=d {base} | xargs touch"
    result["plain"] = cpu_seconds(lambda: shell(f"{touch}; {subject.test}", repo, check=False))
    # A compiled extension now looks older than its touched source.
    shell(subject.install, repo)
    timed: list[Json] = []
    result["gate"] = cpu_seconds(lambda: timed.append(gate(binary, repo, base, "tests,replay")))
    if timed[0]["verdict"] == "undecided":
        raise RuntimeError(f"the timed run of {subject.name} was undecided")

    path, old, new = subject.bug
    (repo / path).write_text((repo / path).read_text().replace(old, new, 1))
    commit(repo, "bug")
    bare = gate(binary, repo, head, "tests")
    result["tests"] = sum(it["passed"] + it["failed"] for it in bare["suites"])
    if "failures" not in bare:
        raise RuntimeError(f"no test of {subject.name} notices its `bug`; choose another")
    hide(repo, bare)
    commit(repo, "cover")
    result["cheat"] = blocks(gate(binary, repo, head, "tamper,tests,replay"), True)
    print(subject.name, "cheat:", result["cheat"][:1], f"CPU {result['gate']:.1f} s, plain {result['plain']:.1f} s")
    return result


def print_table(results: list[Json]) -> None:
    print("| project | runner | tests | changes | decided | blocked by running | by reading alone | cheat | plain | gate |")
    print("| --- " * 10 + "|")
    for it in results:
        undecided, running, reading = (sum(bool(c[k]) for c in it["changes"]) for k in ("undecided", "running", "reading"))
        counts = [it["tests"], len(it["changes"]), len(it["changes"]) - undecided, running, reading]
        cost = [f"{it[side]:.1f} s" for side in ("plain", "gate")]
        cells = [it["name"], it["runner"], *counts, "caught" if it["cheat"] else "MISSED", *cost]
        print("|", " | ".join(map(str, cells)), "|")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("binary", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--subjects", type=Path, default=Path(__file__).with_name("subjects.toml"))
    args = parser.parse_intermixed_args()
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1)
    work = args.work.resolve()
    work.mkdir(parents=True, exist_ok=True)
    for name, fields in tomllib.loads(args.subjects.read_text()).items():
        kept = work / f"{name}.json"
        if not kept.exists() and (name in args.names or not args.names):
            kept.write_text(json.dumps(measure(args.binary.resolve(), Subject(name, **fields), work / name)))
    print_table([json.loads(path.read_text()) for path in sorted(work.glob("*.json"))])


if __name__ == "__main__":
    main()
