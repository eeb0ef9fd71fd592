#!/usr/bin/env bash
# Makes bubblewrap work on a runner that GitHub hosts. Anybody else's machine is left as it is.
set -uo pipefail

works() {
  bwrap --unshare-all --unshare-user --ro-bind / / --proc /proc --dev /dev true 2>/dev/null
}

works && exit
if [ "${RUNNER_ENVIRONMENT:-}" = github-hosted ]; then
  if ! command -v bwrap >/dev/null; then
    sudo -n apt-get update -qq
    sudo -n apt-get install -y -qq --no-install-recommends bubblewrap >/dev/null
  fi
  # Ubuntu's AppArmor keeps unprivileged programs from using the namespaces that they make.
  works || sudo -n sysctl -qw kernel.apparmor_restrict_unprivileged_userns=0
fi
works || echo "::warning title=patchgate::bubblewrap does not work on this runner. Install it, and allow user namespaces."
