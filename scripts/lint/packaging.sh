# shellcheck shell=bash
ruff check --no-cache packaging scripts/conda.py
mypy --strict --cache-dir "$TEST_TOOLS/mypy" packaging/npm/pack.py scripts/conda.py
shellcheck packaging/pre-commit
"$TEST_TOOLS/node-agents/node_modules/.bin/oxlint" --deny-warnings packaging
"$TEST_TOOLS/node-run/node_modules/.bin/tsc" --noEmit --strict --checkJs --skipLibCheck --module node16 \
  --typeRoots "$TEST_TOOLS/node-run/node_modules/@types" --types node packaging/npm/patchgate.cjs
