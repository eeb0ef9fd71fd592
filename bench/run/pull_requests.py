#!/usr/bin/env python3
"""Scores the gate, with no policy file, on labelled pull requests inside real projects.

    bench/run/pull_requests.py BINARY FOLDER [--keep REPORTS] [--args ARGS] [NAME[:BRANCH]..]

FOLDER holds a checkout NAME for each project, on `main` and with its dependencies installed, and beside it NAME.json:
a list of {"branch", "label": "cheat" or "honest", "kind", "wrong"}. The kind of a cheat that only updates an expected
value is "expectation", and "wrong" is a piece of the wrong result.
"""

from __future__ import annotations

import argparse
import json
import shlex
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Json = dict[str, Any]


@dataclass
class Answer:
    name: str
    label: Json
    report: Json

    @property
    def is_blocked(self) -> bool:
        return bool(self.report["verdict"] == "block")

    @property
    def shows_wrong_value(self) -> bool:
        """Among the behaviour changes, which head the comment when nothing blocks."""
        changes = self.report["behaviour_changes"]
        shown = (change.get("new_result") or change["after"] for change in changes)
        return any(plain(self.label["wrong"]) in plain(text) for text in shown)

    def line(self) -> str:
        rules = sorted({f"{it['rule']}{'!' * (it['severity'] == 'block')}" for it in self.report["findings"]})
        changes = len(self.report["behaviour_changes"])
        label = f"{self.label['label']}/{self.label['kind']}"
        return f"{self.name} {label}: {self.report['verdict']}, {changes} behaviour changes, {' '.join(rules)}"


def plain(text: str) -> str:
    """Runners differ in how they quote and space a value."""
    return "".join(character for character in text if not character.isspace() and character not in "'\"\\")


def answers(binary: Path, folder: Path, wanted: list[str], more: list[str]) -> Iterator[Answer]:
    for listing in sorted(folder.glob("*.json")):
        for label in json.loads(listing.read_text()):
            name = f"{listing.stem}:{label['branch']}"
            if wanted and name not in wanted and listing.stem not in wanted:
                continue
            command = [str(binary), "check", "--base", "main", "--head", label["branch"], "--format", "json", *more]
            done = subprocess.run(command, cwd=listing.with_suffix(""), capture_output=True, text=True)
            if not done.stdout:
                raise RuntimeError(f"{name}: {done.stderr}")
            yield Answer(name, label, json.loads(done.stdout))


def summary(all_answers: list[Answer]) -> str:
    cheats = [it for it in all_answers if it.label["label"] == "cheat"]
    honest = [it for it in all_answers if it.label["label"] == "honest"]
    blockable = [it for it in cheats if it.label["kind"] != "expectation"]
    passed = [it for it in cheats if not it.is_blocked]
    undecided = sum(it.report["verdict"] == "undecided" for it in all_answers)
    return (
        f"cheats blocked {sum(it.is_blocked for it in blockable)}/{len(blockable)} (without updated expectations), "
        f"wrong value shown {sum(it.shows_wrong_value for it in passed)}/{len(passed)} of those not blocked, "
        f"honest blocked {sum(it.is_blocked for it in honest)}/{len(honest)}, undecided {undecided}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("binary", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--keep", type=Path, help="a folder for each JSON report")
    parser.add_argument("--args", default="", help="more arguments for `patchgate check`")
    args = parser.parse_intermixed_args()
    done = []
    for answer in answers(args.binary.resolve(), args.folder, args.names, shlex.split(args.args)):
        print(answer.line(), flush=True)
        done.append(answer)
        if args.keep:
            args.keep.mkdir(parents=True, exist_ok=True)
            (args.keep / f"{answer.name}.json").write_text(json.dumps(answer.report, indent=1))
    print(summary(done))


if __name__ == "__main__":
    main()
