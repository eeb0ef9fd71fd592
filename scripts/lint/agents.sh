# shellcheck shell=bash
"$TEST_TOOLS/node-agents/node_modules/.bin/oxlint" --deny-warnings tests/agents
ruff check bench/agents
mypy --strict --cache-dir "$TEST_TOOLS/mypy" bench/agents
