#!/usr/bin/env python3
"""Compares `patchgate sql` with Spark's own parser. Needs Java and `pip install pyspark==4.3.0`."""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from statements import Generator, spell

BATCH = 500
# The rules that claim that Spark's parser refuses a statement. The others are about Delta's analyser.
SYNTAX_RULES = {
    f"merge-{name}"
    for name in (
        "header missing-and broken-condition stray-in-set foreign-tail action-for-clause clause-order no-when "
        "unconditional-not-last insert-shape insert-count alias-columns lexical"
    ).split()
}


def spark_errors(statements: list[str]) -> list[str | None]:
    from py4j.protocol import Py4JJavaError  # type: ignore[import-not-found]
    from pyspark.java_gateway import launch_gateway  # type: ignore[import-not-found]

    os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
    gateway = launch_gateway()
    parser = gateway.jvm.org.apache.spark.sql.execution.SparkSqlParser()

    def error_of(statement: str) -> str | None:
        try:
            parser.parsePlan(statement)
        except Py4JJavaError as error:
            return str(error.java_exception.getMessage()).strip().splitlines()[0]
        return None

    errors = [error_of(statement) for statement in statements]
    gateway.shutdown()
    return errors


def syntax_blocks(binary: str, statements: list[str]) -> dict[int, list[str]]:
    findings = []
    # In batches, since a report holds only so many findings.
    for start in range(0, len(statements), BATCH):
        with tempfile.TemporaryDirectory() as folder:
            for index, statement in enumerate(statements[start : start + BATCH], start):
                Path(folder, f"{index}.sql").write_text(statement, encoding="utf-8")
            command = [binary, "sql", folder, "--dialect", "delta", "--format", "json"]
            findings += json.loads(subprocess.run(command, capture_output=True, check=False).stdout)["findings"]
    blocks = defaultdict(list)
    for finding in findings:
        if finding["severity"] == "block" and finding["rule"] in SYNTAX_RULES:
            blocks[int(Path(finding["path"]).stem)].append(f"{finding['message']}: {finding.get('after')}")
    return blocks


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("--statements", type=int, default=5000, help="how many to generate; each also gets one edit")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--answers", type=Path, help="a file that keeps Spark's answers between runs")
    args = parser.parse_args()

    generator = Generator(args.seed)
    originals = [generator.statement() for _ in range(args.statements)]
    statements = [spell(tokens) for tokens in originals + [generator.edited(tokens) for tokens in originals]]
    known = json.loads(args.answers.read_text()) if args.answers and args.answers.exists() else {}
    if new := [statement for statement in statements if statement not in known]:
        known.update(zip(new, spark_errors(new), strict=True))
    if args.answers:
        args.answers.write_text(json.dumps(known))

    blocks = syntax_blocks(args.binary, statements)
    refused = [index for index, statement in enumerate(statements) if known[statement]]
    false_blocks = [index for index in sorted(blocks) if not known[statements[index]]]
    missed = [index for index in refused if index not in blocks]
    for index in false_blocks:
        print(f"FALSE BLOCK {blocks[index][0]}\n{statements[index]}\n")
    for index in missed:
        print(f"MISSED {known[statements[index]]}\n{statements[index]}\n")
    share = 1 - len(missed) / len(refused)
    print(f"Spark parses {len(statements) - len(refused)}, of which {len(false_blocks)} are blocked")
    print(f"Spark refuses {len(refused)}, of which {len(refused) - len(missed)} are blocked ({share:.2%})")
    return 0 if not false_blocks and share >= 0.99 else 1


if __name__ == "__main__":
    sys.exit(main())
