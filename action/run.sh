#!/usr/bin/env bash
# Turns the action's inputs into flags.
set -euo pipefail

flags=(--defer-to-status "--login=$LOGIN")

switch() {
  case $2 in
    true) flags+=("--$1") ;;
    false) ;;
    *)
      echo "::error title=patchgate::The input '$1' must be true or false."
      exit 2
      ;;
  esac
}

option() {
  [ -z "$2" ] || flags+=("--$1=$2")
}

switch report-only "$REPORT_ONLY"
switch no-run "$NO_RUN"
option behaviour-changes "${BEHAVIOUR_CHANGES:-}"
option holdout "$HOLDOUT"
option holdout-repository "$HOLDOUT_REPOSITORY"
option results "$RESULTS"
option sarif "$SARIF"
option report "$RUNNER_TEMP/patchgate-report.json"
option html "${ARTIFACT:+$RUNNER_TEMP/patchgate-report.html}"

observations=$RUNNER_TEMP/patchgate-observations/observations.json
case ${STAGE:-} in
  run) option observe "$observations" ;;
  post) option observed "$observations" ;;
  "") ;;
  *)
    echo "::error title=patchgate::The input 'stage' must be run or post, or be left out."
    exit 2
    ;;
esac

# One stream keeps the log in order with the commands that mark it as plain text.
exec "$BINARY" action "${flags[@]}" 2>&1
