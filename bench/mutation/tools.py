"""Runs each tool on one subject with one worker, and reads what became of its mutants."""

from __future__ import annotations

import ast
import contextlib
import json
import os
import re
import resource
import shutil
import subprocess
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from subjects import Subject, call

ANSWERS = {
    **dict.fromkeys(["killed", "hung", "CaughtMutant", "Timeout"], "detected"),
    **dict.fromkeys(["survived", "unreached", "MissedMutant"], "undetected"),
    **dict.fromkeys(["unviable", "Unviable"], "unviable"),
}
SUITES = {
    "rust": ["cargo", "test", "-q", "--offline"],
    "python": [".venv/bin/python", "-m", "pytest", "-q", "-p", "no:cacheprovider"],
    "js": ["npm", "test", "-s"],
    "go": ["go", "test", "-count=1", "./..."],
}


@dataclass
class Measure:
    cpu: float
    mutants: int = 0
    hangs: int = 0
    # By line, column and replacement.
    answers: dict[str, str] = field(default_factory=dict)


@dataclass
class Bench:
    subject: Subject
    repo: Path
    patchgate: str

    def timed(self, *words: str, folder: Path | None = None, codes: tuple[int, ...] = (0,)) -> tuple[float, str]:
        """The CPU seconds of a command and all its descendants, and its output."""
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        environment = {**os.environ, "XDG_CACHE_HOME": str(self.repo.parent / "cache")}
        done = subprocess.run(words, cwd=folder or self.repo, env=environment, capture_output=True, text=True)
        with contextlib.suppress(ChildProcessError):
            while True:
                os.wait()
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        if done.returncode not in codes:
            raise RuntimeError(f"{words} ended with {done.returncode}:\n{done.stdout[-2000:]}\n{done.stderr[-2000:]}")
        return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, done.stdout + "\0" + done.stderr

    def make_cold(self) -> None:
        for folder in [self.repo / "target", self.repo.parent / "cache"]:
            shutil.rmtree(folder, ignore_errors=True)

    def diff(self) -> str:
        path = self.repo.parent / "pr.diff"
        path.write_text(call(self.repo, "git", "diff", "main", "pr"))
        return str(path)

    def mutate(self, *more: str) -> Measure:
        options = ["--base", "main", "--head", "pr", "--max-mutants", "all", "--jobs", "1", "--format", "json"]
        cpu, output = self.timed(self.patchgate, "mutate", *options, *more)
        mutants = json.loads(output.split("\0")[0])["mutants"]
        answers = {key(it["line"], it["column"], it["replacement"]): ANSWERS[it["status"]] for it in mutants}
        return Measure(cpu, len(mutants), sum(it["status"] == "hung" for it in mutants), answers)


def key(line: int, column: int, replacement: str) -> str:
    return f"{line}:{column}:{''.join(replacement.split())}"


def plain(bench: Bench) -> Measure:
    bench.make_cold()
    return Measure(bench.timed(*SUITES[bench.subject.language])[0])


def incremental(bench: Bench) -> Measure:
    for branch in ["main", "pr"]:
        call(bench.repo, "git", "checkout", "-q", branch)
        cpu, _ = bench.timed(*SUITES[bench.subject.language])
    shutil.rmtree(bench.repo / "target", ignore_errors=True)
    return Measure(cpu)


def cold(bench: Bench) -> Measure:
    bench.make_cold()
    return bench.mutate()


def warm(bench: Bench) -> Measure:
    # A build is cached when it is wanted for the second time.
    if bench.subject.language == "rust":
        bench.mutate("--shard", "1/1000")
    return bench.mutate()


def gate(bench: Bench) -> Measure:
    words = [bench.patchgate, "check", "--base", "main", "--head", "pr", "--jobs", "1"]
    bench.timed(*words)
    return Measure(bench.timed(*words)[0])


def cargo_mutants(bench: Bench) -> Measure:
    bench.make_cold()
    out = bench.repo.parent
    cpu, _ = bench.timed("cargo", "mutants", "--in-diff", bench.diff(), "--output", str(out), codes=(0, 2, 3))
    measure = Measure(cpu)
    for outcome in json.loads((out / "mutants.out/outcomes.json").read_text())["outcomes"][1:]:
        mutant = outcome["scenario"]["Mutant"]
        start = mutant["span"]["start"]
        measure.answers[key(start["line"], start["column"], mutant["replacement"])] = ANSWERS[outcome["summary"]]
        measure.mutants += 1
        measure.hangs += outcome["summary"] == "Timeout"
    return measure


def cargo_gamma(bench: Bench) -> Measure:
    bench.make_cold()
    options = ["--memory", "off", "--jobs", "1", "--mutators", "fn_value,relational,logical,arith,unary"]
    cpu, output = bench.timed("cargo", "gamma", "run", "--in-diff", bench.diff(), *options, codes=(0, 1, 2))
    call(bench.repo, "git", "clean", "-qfd")
    bench.make_cold()
    counts = re.findall(r"Summary:? +(\d+) mutants", output)
    if not counts:
        raise RuntimeError(f"cargo-gamma gave no summary:\n{output[-2000:]}")
    return Measure(cpu, int(counts[-1]))


def mutmut(bench: Bench) -> Measure:
    """It has no diff mode, so it is given the functions that start in the changed lines."""
    subject, copy = bench.subject, bench.repo.parent / "mutmut"
    shutil.rmtree(copy, ignore_errors=True)
    call(bench.repo, "git", "clone", "-q", "--branch", "pr", ".", str(copy))
    root = subject.file.split("/")[0]
    with (copy / "pyproject.toml").open("a") as settings:
        settings.write(f'\n[tool.mutmut]\nsource_paths = ["{root}"]\nonly_mutate = ["{subject.file}"]\n')
        settings.write('also_copy = [".pytest.ini", "docs"]\n')
        # The tests of python-semver's command line fail under mutmut even without a mutant.
        settings.write('pytest_add_cli_args = ["--no-cov", "-k", "not pysemver"]\n')
    globs = []
    for node in ast.parse((copy / subject.file).read_text()).body:
        prefix, members = (f"xǁ{node.name}ǁ", node.body) if isinstance(node, ast.ClassDef) else ("x_", [node])
        functions = [it for it in members if isinstance(it, ast.FunctionDef)]
        globs += [f"*.{prefix}{it.name}__mutmut_*" for it in functions if subject.first <= it.lineno <= subject.last]
    cpu, _ = bench.timed(str(bench.repo / ".venv/bin/mutmut"), "run", "--max-children", "1", *globs, folder=copy)
    codes = json.loads((copy / "mutants" / f"{subject.file}.meta").read_text())["exit_code_by_key"].values()
    return Measure(cpu, sum(code is not None for code in codes))


def stryker(bench: Bench) -> Measure:
    subject, report, settings = bench.subject, bench.repo.parent / "stryker.json", bench.repo.parent / "settings.json"
    options = {
        "testRunner": "mocha",
        "mochaOptions": {"spec": ["tests/*.js"]},
        "mutate": [f"{subject.file}:{subject.first}-{subject.last}"],
        "concurrency": 1,
        "reporters": ["json"],
        "jsonReporter": {"fileName": str(report)},
    }
    settings.write_text(json.dumps(options))
    cpu, _ = bench.timed("node_modules/.bin/stryker", "run", str(settings))
    return Measure(cpu, sum(len(file["mutants"]) for file in json.loads(report.read_text())["files"].values()))


EVERY = ("rust", "python", "js", "go")
# In running order: `warm` follows `cold`, which fills the cache.
TOOLS: dict[str, tuple[Callable[[Bench], Measure], tuple[str, ...]]] = {
    "plain": (plain, EVERY),
    "incremental": (incremental, EVERY),
    "cargo-mutants": (cargo_mutants, ("rust",)),
    "cargo-gamma": (cargo_gamma, ("rust",)),
    "mutmut": (mutmut, ("python",)),
    "stryker": (stryker, ("js",)),
    "cold": (cold, EVERY),
    "warm": (warm, EVERY),
    "gate": (gate, EVERY),
    "rewrite": (lambda bench: bench.mutate("--rewrite"), EVERY),
}
