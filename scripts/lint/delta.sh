# shellcheck shell=bash
ruff check --no-cache --line-length 120 --select E,F,I,B bench/delta
mypy --strict --cache-dir "$TEST_TOOLS/mypy" bench/delta
