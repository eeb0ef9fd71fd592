"""Turns a subject into a git repository whose commits are its honest changes."""

from __future__ import annotations

import os
import shutil
import subprocess
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

IGNORED = ".venv\nnode_modules\ntarget\nCargo.lock\npackage-lock.json\n*.egg-info\n*.so\n__pycache__\n_version.py\nbuild\n"


@dataclass
class Subject:
    name: str
    source: str  # pypi:NAME, crates:NAME, npm:NAME, debian:PACKAGE or git:PATH
    install: str
    test: str
    bug: list[str]
    releases: list[str] = field(default_factory=list)  # for git, commits: each is judged against its parent
    additions: list[list[str]] = field(default_factory=list)


def shell(command: str, folder: Path, check: bool = True) -> subprocess.CompletedProcess[str]:
    environment = {**os.environ, "PATH": f"{folder}/.venv/bin:{os.environ['PATH']}"}
    done = subprocess.run(command, shell=True, cwd=folder, env=environment, capture_output=True, text=True)
    if check and done.returncode != 0:
        raise RuntimeError(f"`{command}` failed in {folder}:\n{done.stdout[-1000:]}{done.stderr[-1000:]}")
    return done


def commit(repo: Path, message: str) -> str:
    shell(f"git add -A && git -c user.name=bench -c user.email=bench@example.invalid commit -qm '{message}'", repo)
    return shell("git rev-parse HEAD", repo).stdout.strip()


def download(source: str, release: str, into: Path) -> Path:
    """The folder that holds the release's files."""
    registry, name = source.split(":", 1)
    if registry == "pypi":
        shell(f"pip download -q --no-deps --no-binary {name} {name}=={release} && tar xf *.tar.gz", into)
        return next(path for path in into.iterdir() if path.is_dir())
    if registry == "npm":
        shell(f"npm pack --silent {name}@{release} && tar xf *.tgz", into)
        return into / "package"
    if registry == "crates":
        shell(f"cargo init -q --vcs none --name fetch && cargo add -q {name}@={release} && cargo vendor -q", into)
        return into / "vendor" / name
    shell(f"apt-get download {name} && dpkg -x *.deb unpacked", into)
    module = next(into.glob("unpacked/usr/share/gocode/src/*/*/*"))
    if not (module / "go.mod").exists():
        (module / "go.mod").write_text(f"module {'/'.join(module.parts[-3:])}\n\ngo 1.16\n")
    return module


def replace_files(repo: Path, source: str, release: str) -> None:
    shell("git rm -rq --ignore-unmatch .", repo)
    with tempfile.TemporaryDirectory() as folder:
        files = download(source, release, Path(folder))
        left_out = shutil.ignore_patterns(".cargo-checksum.json", "Cargo.toml.orig", "*.egg-info", "Cargo.lock")
        shutil.copytree(files, repo, dirs_exist_ok=True, ignore=left_out, copy_function=shutil.copy)


def build(subject: Subject, repo: Path) -> list[tuple[str, str, str]]:
    """Each honest change's name, base and head."""
    if subject.source.startswith("git:"):
        shell(f"git clone -q --shared --no-checkout {subject.source[4:]} {repo}", repo.parent)
        return [(release, f"{release}~", release) for release in subject.releases]
    shell(f"git init -q -b main {repo}", repo.parent)
    (repo / ".git/info/exclude").write_text(IGNORED)
    if subject.source.startswith("pypi:"):
        shell("uv venv -q", repo)
    changes, last = [], ""
    for release in subject.releases or [""]:
        replace_files(repo, subject.source, release)
        base, last = last, commit(repo, release or "packaged")
        if base:
            changes.append((release, base, last))
    for files in subject.additions:
        shell(f"git rm -q {' '.join(files)}", repo)
        base = commit(repo, "without")
        shell(f"git checkout {last} -- .", repo)
        changes.append((f"add {files[0]}", base, commit(repo, "with")))
    return changes
