# shellcheck shell=bash
ruff check src/evidence/runner/plugins bench/run
MYPYPATH=src/evidence/mutation/runtime mypy --strict --cache-dir "$TEST_TOOLS/mypy" src/evidence/runner/plugins bench/run
"$TEST_TOOLS/node-agents/node_modules/.bin/oxlint" --deny-warnings src/evidence/runner/plugins
"$TEST_TOOLS/node-run/node_modules/.bin/tsc" --noEmit --strict --checkJs --skipLibCheck --module node16 \
  --typeRoots "$TEST_TOOLS/node-run/node_modules/@types" --types node src/evidence/runner/plugins/*.[cm]js
