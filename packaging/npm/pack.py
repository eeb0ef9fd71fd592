#!/usr/bin/env python3
"""Packs npm's packages: one for each binary, and `patchgate`, which starts the one that fits.

packaging/npm/pack.py OUT_FOLDER patchgate-Linux-X64 [patchgate-macOS-ARM64 ..]
"""

from __future__ import annotations

import argparse
import json
import shutil
import subprocess
import tempfile
import tomllib
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
CRATE = tomllib.loads((ROOT / "Cargo.toml").read_text())["package"]
# From the names that GitHub gives a runner to those that Node does.
SYSTEMS = {"Linux": "linux", "macOS": "darwin"}


def pack(out: Path, fields: dict[str, Any], program: Path, name: str) -> None:
    shared = {key: CRATE[key] for key in ("version", "description", "license")}
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        (folder / "package.json").write_text(json.dumps(shared | fields, indent=2))
        for text in ("README.md", "LICENSE-MIT", "LICENSE-APACHE"):
            shutil.copy(ROOT / text, folder)
        Path(shutil.copy(program, folder / name)).chmod(0o755)
        subprocess.run(["npm", "pack", "--silent", "--pack-destination", out], cwd=folder, check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("out", type=Path)
    parser.add_argument("binaries", type=Path, nargs="+")
    options = parser.parse_args()
    out = options.out.resolve()
    out.mkdir(parents=True, exist_ok=True)
    platforms = {}
    for binary in options.binaries:
        _, system, processor = binary.name.split("-")
        name = f"patchgate-{SYSTEMS[system]}-{processor.lower()}"
        pack(out, {"name": name, "os": [SYSTEMS[system]], "cpu": [processor.lower()]}, binary, "patchgate")
        platforms[name] = CRATE["version"]
    launcher = {"name": "patchgate", "bin": {"patchgate": "patchgate.cjs"}, "optionalDependencies": platforms}
    pack(out, launcher, Path(__file__).with_name("patchgate.cjs"), "patchgate.cjs")


if __name__ == "__main__":
    main()
