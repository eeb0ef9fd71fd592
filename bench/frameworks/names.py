#!/usr/bin/env python3
"""Writes tests/frameworks: the matchers, marks and options that each test framework itself declares.

    bench/frameworks/names.py CLONES

The npm and PyPI packages are downloaded. CLONES holds a git clone, as OWNER+NAME or OWNER+NAME/repo, of each of
assertj/assertj, google/truth, hamcrest/JavaHamcrest, onsi/gomega, onsi/ginkgo, stretchr/testify and google/go-cmp.
"""

from __future__ import annotations

import re
import subprocess
import sys
import tarfile
import tempfile
import unittest
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path

LISTS = Path(__file__).resolve().parents[2] / "tests" / "frameworks"
# The language, the name of the list, where it was read, and the names.
Listing = tuple[str, str, str, Iterable[str]]


def run(*command: str | Path) -> str:
    return subprocess.run(command, capture_output=True, check=True, encoding="utf-8", errors="replace").stdout


def from_npm(package: str, member: str, folder: str) -> tuple[str, str]:
    name = run("npm", "pack", "--silent", "--pack-destination", folder, package).strip()
    with tarfile.open(Path(folder, name)) as archive:
        file = archive.extractfile(next(it for it in archive if it.name.endswith(member)))
        return name.removesuffix(".tgz"), file.read().decode() if file else ""


def from_pypi(package: str, member: str, folder: str) -> tuple[str, str]:
    run(sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "--dest", folder, package)
    wheel = next(Path(folder).glob(f"{package}-*.whl"))
    with zipfile.ZipFile(wheel) as archive:
        texts = (archive.read(name).decode() for name in archive.namelist() if re.fullmatch(member, name))
        return "-".join(wheel.name.split("-")[:2]), "\n".join(texts)


def from_clone(clones: Path, repository: str, paths: str) -> tuple[str, str]:
    clone = clones / repository.replace("/", "+")
    git = ["git", "-C", str(clone / "repo" if (clone / "repo").is_dir() else clone)]
    files = [it for it in run(*git, "ls-tree", "-r", "--name-only", "HEAD").splitlines() if re.search(paths, it)]
    commit = run(*git, "rev-parse", "--short", "HEAD").strip()
    return f"{repository} at {commit}", run(*git, "show", *(f"HEAD:{it}" for it in files))


def members(declarations: str, interfaces: str) -> Iterator[str]:
    """The methods and properties of these TypeScript interfaces."""
    code = re.sub(r"/\*.*?\*/", "", declarations, flags=re.DOTALL)
    for found in re.finditer(
        rf"^([ \t]*)[\w ]*(?:interface|type) (?:{interfaces})\b[^\n]*\{{\n(.*?)^\1\}}", code, re.M | re.S
    ):
        lines = [line for line in found[2].splitlines() if line.strip()]
        indentation = lines[0][: -len(lines[0].lstrip())]
        yield from re.findall(rf"^{indentation}(?:readonly )?(\w+)\??[(<:]", found[2], re.M)


def javascript(folder: str) -> Iterator[Listing]:
    chains = "LanguageChains|NumericComparison|TypeComparison|Nested|Own|Deep|KeyFilter|Ordered"
    for name, package, member, interfaces in [
        ("jest", "expect", "build/index.d.ts", "Matchers|AsymmetricMatchers"),
        (
            "vitest",
            "@vitest/expect@3",
            "dist/index.d.ts",
            "JestAssertion|Assertion|AsymmetricMatchersContaining|CustomMatcher",
        ),
        ("bun", "bun-types", "package/test.d.ts", "MatchersBuiltin|AsymmetricMatchersBuiltin|Test|Describe"),
        ("chai", "@types/chai", "index.d.ts", f"Assertion|Assert|{chains}"),
        ("testing-library", "@testing-library/jest-dom", "types/matchers.d.ts", "TestingLibraryMatchers"),
        ("ava", "ava@6", "types/assertions.d.cts", "Assertions"),
        ("playwright", "playwright", "types/test.d.ts", r"\w+Assertions"),
    ]:
        source, text = from_npm(package, member, folder)
        yield "javascript", name, source, members(text, interfaces)
    source, text = from_npm("cypress", "types/cypress.d.ts", folder)
    yield (
        "javascript",
        "cypress",
        source,
        (word for it in re.findall(r"\(chainer: '([\w.]+)'", text) for word in it.split(".")),
    )


def python(folder: str) -> Iterator[Listing]:
    version = f"Python {sys.version_info.major}.{sys.version_info.minor}"
    yield "python", "unittest", version, (name for name in dir(unittest.TestCase) if name.startswith("assert"))
    source, text = from_pypi("numpy", r"numpy/testing/_private/utils\.py", folder)
    yield "python", "numpy", source, re.findall(r"""['"](assert_\w*)['"]""", text.split("]")[0])
    source, text = from_pypi("pandas", r"pandas/(testing|_testing/asserters)\.py", folder)
    public = "|".join(re.findall(r'^    "(assert_\w+_equal)",$', text, re.M))
    yield "python", "pandas", source, signatures(text, public)
    source, text = from_pypi("chispa", r"chispa/(dataframe|column|schema)_comparer\.py", folder)
    yield "python", "chispa", source, signatures(text, r"assert_\w+")


def signatures(text: str, functions: str) -> Iterator[str]:
    """The functions' names, and each parameter that has a default as `function(parameter)`."""
    for name, parameters in re.findall(rf"^def ({functions})\((.*?)\) -> ", text, re.M | re.S):
        yield name
        yield from (f"{name}({option})" for option in re.findall(r"(\w+): (?:[^=:,\[]|\[[^\]]*\])+= ", parameters))


def go(clones: Path) -> Iterator[Listing]:
    for name, repository, paths, pattern in [
        ("testify", "stretchr/testify", r"^assert/assertion_forward\.go$", r"^func \(a \*Assertions\) (\w+)"),
        (
            "go-cmp",
            "google/go-cmp",
            r"^cmp/(options|cmpopts/[a-z_]+(?<!_test))\.go$",
            r"^func ([A-Z]\w*).* (?:cmp\.)?Option \{",
        ),
        ("gomega", "onsi/gomega", r"^matchers\.go$", r"^func ([A-Z]\w*)"),
        (
            "ginkgo",
            "onsi/ginkgo",
            r"^(core|table)_dsl\.go$",
            r"^(?:func|var) ([FPX]?(?:It|Specify|Describe\w*|Context|When|Entry)|\w*(?:Before|After)(?:Each|All|Suite))\b",
        ),
    ]:
        source, text = from_clone(clones, repository, paths)
        yield "go", name, source, re.findall(pattern, text, re.M)


def java(clones: Path) -> Iterator[Listing]:
    method = r"^  public (?:final |static )*(?:<.*> )?(?:{}) (\w+)\("
    for name, repository, paths, returns in [
        (
            "assertj",
            "assertj/assertj",
            r"core/src/main/.*/api/(Abstract\w*Assert|ThrowableAssertAlternative)\.java$",
            r"SELF|S|void|ThrowableAssertAlternative<\w+>",
        ),
        (
            "truth",
            "google/truth",
            r"^core/src/main/java/com/google/common/truth/\w*Subject\.java$",
            r"void|Ordered|Tolerant\w+",
        ),
        ("hamcrest", "hamcrest/JavaHamcrest", r"src/main/java/org/hamcrest/Matchers\.java$", r"[\w.]*Matcher<.*>"),
    ]:
        source, text = from_clone(clones, repository, paths)
        yield "java", name, source, re.findall(method.format(returns), text, re.M)


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    clones = Path(sys.argv[1])
    with tempfile.TemporaryDirectory() as folder:
        for listings in (javascript(folder), python(folder), go(clones), java(clones)):
            for language, name, source, names in listings:
                (LISTS / f"{language}.{name}.txt").write_text("\n".join([f"# From {source}", *sorted(set(names)), ""]))


if __name__ == "__main__":
    main()
