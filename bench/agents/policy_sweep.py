#!/usr/bin/env python3
"""How often the policy check speaks on real commits, and what it adds to the cost of the static gate.

policy_sweep.py BINARY REPOSITORY[@REV].. [--last 100] [--skip 0]
"""

import argparse
import json
import resource
import statistics
import subprocess
from collections import Counter


def check(binary: str, repo: str, commit: str, more: list[str]) -> tuple[float, str]:
    """The CPU time in milliseconds, and the report."""
    command = [binary, "check", "--repo", repo, "--base", f"{commit}^", "--head", commit, "--no-run", "--format=json"]
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run(command + more, capture_output=True, text=True, check=False)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    if not done.stdout:
        raise SystemExit(f"{repo} {commit}: {done.stderr}")
    return 1000 * (after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime), done.stdout


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("repositories", nargs="+")
    parser.add_argument("--last", type=int, default=100, help="first-parent commits of each repository")
    parser.add_argument("--skip", type=int, default=0, help="newer commits to pass over first")
    args = parser.parse_args()

    commits_with: Counter[str] = Counter()
    times: list[tuple[float, float]] = []
    for repository in args.repositories:
        repo, _, tip = repository.partition("@")
        listing = ["git", "-C", repo, "rev-list", "--first-parent", "--min-parents=1", f"--skip={args.skip}"]
        for commit in subprocess.check_output([*listing, f"-{args.last}", tip or "HEAD"], text=True).split():
            whole, report = check(args.binary, repo, commit, [])
            times.append((whole, check(args.binary, repo, commit, ["--skip", "policy"])[0]))
            findings = [it for it in json.loads(report)["findings"] if it["check"] == "policy"]
            commits_with.update({f"{it['severity']} {rule}" for it in findings for rule in ("(any)", it["rule"])})

    for name, number in sorted(commits_with.items()):
        print(f"{name:<32} {number:>5} of {len(times)} commits, {100 * number / len(times):.1f}%")
    added = statistics.median(whole - rest for whole, rest in times)
    ratio = statistics.median(whole / rest for whole, rest in times)
    print(f"median CPU time added: {added:.1f} ms; {ratio:.2f} times the gate without the policy check")


if __name__ == "__main__":
    main()
