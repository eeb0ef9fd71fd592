# shellcheck shell=bash
ruff check --no-cache --line-length 120 --select E4,E7,E9,F,I,B bench/scale bench/frameworks
mypy --strict --cache-dir "$TEST_TOOLS/mypy" bench/scale bench/frameworks
