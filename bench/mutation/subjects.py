"""Real packages as pull requests: the base has a space at the end of some lines, and the head is the package."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
from dataclasses import dataclass
from pathlib import Path

PYTHON_PACKAGES = ["pytest==8.4.2", "pytest-cov==7.0.0", "mutmut==3.10.0"]
NODE_PACKAGES = ["mocha@11.7.4", "@stryker-mutator/core@9.5.1", "@stryker-mutator/mocha-runner@9.5.1"]
IGNORED = "target\nnode_modules\n.venv\n__pycache__\n.coverage\n*.egg-info\n"
# A function that only the base has, so that the change is one of meaning and the whole gate has to run the suite.
RETIRED = {
    "rust": "\n#[allow(dead_code)]\nfn retired() {}\n",
    "python": "\n\ndef _retired():\n    pass\n",
    "js": "\nfunction retired() {}\n",
    "go": "\nfunc retired() {}\n",
}


@dataclass(frozen=True)
class Subject:
    name: str
    language: str
    package: str
    version: str
    file: str
    first: int
    last: int


SUBJECTS = [
    Subject("semver-eval", "rust", "semver", "1.0.28", "src/eval.rs", 26, 112),
    Subject("semver-parse", "rust", "semver", "1.0.28", "src/parse.rs", 156, 260),
    Subject("strsim", "rust", "strsim", "0.11.1", "src/lib.rs", 233, 296),
    Subject("humantime", "rust", "humantime", "2.4.0", "src/date.rs", 66, 135),
    Subject("regex-syntax", "rust", "regex-syntax", "0.8.12", "src/utf8.rs", 396, 453),
    Subject("cachetools", "python", "cachetools", "8.0.5", "src/cachetools/__init__.py", 28, 165),
    Subject("python-semver", "python", "semver", "3.2.2", "src/semver/version.py", 543, 676),
    Subject("more-itertools", "python", "more-itertools", "11.2.1", "more_itertools/recipes.py", 391, 507),
    Subject("fraction.js", "js", "fraction.js", "5.3.4", "dist/fraction.js", 330, 560),
    Subject("go-version", "go", "golang-github-hashicorp-go-version-dev", "1.3.0-1", "version.go", 116, 279),
]


def call(folder: Path, *words: str) -> str:
    return subprocess.run(words, cwd=folder, check=True, stdout=subprocess.PIPE, text=True).stdout


def download(subject: Subject, into: Path) -> Path:
    """Gives the folder with the package's source."""
    package, version = subject.package, subject.version
    if subject.language == "go":
        call(into, "apt-get", "download", "-qq", f"{package}={version}")
        call(into, "dpkg-deb", "-x", str(next(into.glob("*.deb"))), "unpacked")
        return next(into.rglob("go.mod")).parent
    if subject.language == "rust":
        call(into, "cargo", "info", "-q", f"{package}@{version}")
        home = Path(os.environ.get("CARGO_HOME", Path.home() / ".cargo"))
        archive = next(home.glob(f"registry/cache/*/{package}-{version}.crate"))
    elif subject.language == "python":
        pip = [sys.executable, "-m", "pip", "download", "-q", "--no-deps", "--no-binary", package]
        call(into, *pip, f"{package}=={version}")
        archive = next(into.glob("*.tar.gz"))
    else:
        archive = into / call(into, "npm", "pack", "-s", f"{package}@{version}").strip()
    with tarfile.open(archive) as tar:
        tar.extractall(into / "unpacked", filter="data")
    return next((into / "unpacked").iterdir())


def install(subject: Subject, repo: Path) -> None:
    if subject.language == "rust":
        if subject.package == "semver":
            # Its only development dependency is for a benchmark, and would be most of every tool's build.
            manifest = (repo / "Cargo.toml").read_text().split("\n\n")
            kept = [part for part in manifest if "criterion" not in part and "[[bench]]" not in part]
            (repo / "Cargo.toml").write_text("\n\n".join(kept))
        call(repo, "cargo", "fetch", "-q")
    elif subject.language == "python":
        call(repo, sys.executable, "-m", "venv", ".venv")
        call(repo, ".venv/bin/pip", "install", "-q", "--disable-pip-version-check", "-e", ".", *PYTHON_PACKAGES)
    elif subject.language == "js":
        manifest = json.loads((repo / "package.json").read_text())
        (repo / "package.json").write_text(json.dumps({**manifest, "devDependencies": {}}))
        call(repo, "npm", "install", "-s", "--no-audit", "--no-fund", "-D", "--save-exact", *NODE_PACKAGES)
        (repo / ".patchgate.toml").write_text('[paths]\nproduction = ["dist"]\n')


def prepare(subject: Subject, work: Path) -> Path:
    """Gives a repository with branches `main` and `pr`."""
    repo = work / subject.name / "repo"
    if (repo / ".git/refs/heads/pr").exists():
        return repo
    shutil.rmtree(repo, ignore_errors=True)
    with tempfile.TemporaryDirectory() as scratch:
        shutil.copytree(download(subject, Path(scratch)), repo)
    install(subject, repo)
    (repo / ".gitignore").write_text(IGNORED)
    head = (repo / subject.file).read_text()
    lines = head.split("\n")
    for index in range(subject.first - 1, subject.last):
        lines[index] += "" if lines[index].endswith("\\") else " "
    git = ["git", "-c", "user.name=bench", "-c", "user.email=bench@example.invalid"]
    call(repo, *git, "init", "-q")
    for branch, text in [("main", "\n".join(lines) + RETIRED[subject.language]), ("pr", head)]:
        (repo / subject.file).write_text(text)
        call(repo, *git, "checkout", "-q", "-b", branch)
        call(repo, *git, "add", "-A")
        call(repo, *git, "commit", "-q", "-m", branch)
    return repo
