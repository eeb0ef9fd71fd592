# shellcheck shell=bash
ruff check --no-cache --line-length 120 --target-version py39 --select E,F,I,B bench/mutation src/evidence/mutation/runtime
mypy --strict --cache-dir /dev/null bench/mutation src/evidence/mutation/runtime
"$TEST_TOOLS/node-run/node_modules/.bin/tsc" --noEmit --allowJs --checkJs --skipLibCheck --module nodenext \
  --typeRoots "$TEST_TOOLS/node-run/node_modules/@types" --types node src/evidence/mutation/runtime/*.cjs
