# shellcheck shell=bash
actionlint
zizmor --offline --quiet action.yml .github/workflows
shellcheck action/*.sh
