#!/usr/bin/env python3
"""Runs the gate on the latest commits that change SQL, Spark code or dbt settings, and lists each block."""

from __future__ import annotations

import argparse
import json
import re
import resource
import subprocess
from collections import Counter
from pathlib import Path
from typing import Any

HOST = re.compile(r"\.(sql|py|scala|ipynb)$|notebook/.*\.json$")
MODEL = re.compile(r"(^|/)models/.*\.(sql|py)$")
DBT_TEST = re.compile(r"(^|/)(models|seeds|snapshots)/.*\.ya?ml$|(^|/)tests/.*\.sql$|dbt_project\.yml$")


def git(repo: Path, *args: str) -> str:
    return subprocess.run(["git", "-C", repo, *args], capture_output=True, text=True, check=True).stdout


def commits(repo: Path, until: str) -> list[tuple[str, list[str]]]:
    """Each commit of the main line with the files that it changes, newest first."""
    log = git(repo, "log", "--first-parent", "--no-renames", "--name-only", "-n1000", "--format=%x00%H %P", until)
    entries = [entry.splitlines() for entry in log.split("\0")[1:]]
    return [(lines[0].split()[0], lines[1:]) for lines in entries if len(lines[0].split()) > 1]


def judge(binary: str, repo: Path, commit: str, paths: list[str]) -> dict[str, Any]:
    checks = "delta,tamper" if any(DBT_TEST.search(path) for path in paths) else "delta"
    command = [binary, "check", "--repo", str(repo), "--base", f"{commit}^", "--head", commit]
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run([*command, "--no-run", "--only", checks, "--format", "json"], capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    report = json.loads(done.stdout)
    return {
        "commit": commit[:10],
        "changes_model": any(MODEL.search(path) for path in paths),
        "seconds": after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime,
        "undecided": [check["reason"] for check in report["checks"] if check["status"] == "undecided"],
        "findings": [it for it in report["findings"] if it["check"] == "delta" or DBT_TEST.search(it["path"])],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("repo", type=Path)
    parser.add_argument("--commits", type=int, default=60)
    parser.add_argument("--until", default="HEAD", help="the newest commit to judge")
    parser.add_argument("--warnings", action="store_true", help="list the warnings too")
    args = parser.parse_args()

    history = commits(args.repo, args.until)
    chosen = [it for it in history if any(HOST.search(path) or DBT_TEST.search(path) for path in it[1])]
    results = []
    for commit, paths in chosen[: args.commits]:
        result = judge(args.binary, args.repo, commit, paths)
        results.append(result)
        for reason in result["undecided"]:
            print(result["commit"], "undecided", reason, flush=True)
        for it in result["findings"]:
            if it["severity"] == "block" or args.warnings:
                place = f"{it['path']}:{it.get('line')}"
                print(result["commit"], it["severity"], it["rule"], place, it["message"], flush=True)

    models = [result for result in results if result["changes_model"]]
    wide = sum(any(it["rule"] == "lineage-wide" and it["severity"] == "block" for it in m["findings"]) for m in models)
    counts = Counter(f"{it['severity']} {it['rule']}" for result in results for it in result["findings"])
    print(f"{len(results)} commits in {sum(result['seconds'] for result in results):.1f} s of CPU: {dict(counts)}")
    print(f"lineage-wide blocks {wide} of the {len(models)} that change a dbt model")


if __name__ == "__main__":
    main()
