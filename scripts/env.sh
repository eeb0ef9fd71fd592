# Sourced by the other scripts. Installs what the tests need under .tools, and puts it on PATH.
# shellcheck shell=bash
ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
TOOLS=${PATCHGATE_TOOLS:-$ROOT/.tools}
export TEST_TOOLS=$TOOLS
mkdir -p "$TOOLS"

as_root() {
  if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

# need_debian PACKAGE..: installs those that are missing.
need_debian() {
  local package missing=()
  for package in "$@"; do
    dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' || missing+=("$package")
  done
  [ ${#missing[@]} = 0 ] && return
  as_root apt-get update -qq
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# once NAME COMMAND..: runs the command unless it has already succeeded with these arguments.
once() {
  local stamp=$TOOLS/.$1.done
  shift
  [ "$(cat "$stamp" 2>/dev/null)" = "$*" ] && return
  "$@" && echo "$*" >"$stamp"
}

install_python() {
  [ -x "$TOOLS/$1/bin/pip" ] || python3 -m venv "$TOOLS/$1"
  "$TOOLS/$1/bin/pip" install -q --disable-pip-version-check "${@:2}"
}

# need_python NAME PACKAGE==VERSION..: into one virtual environment, which is first on PATH.
need_python() {
  once "python-$1" install_python python "${@:2}"
}

# need_virtualenv NAME PACKAGE==VERSION..: into $TEST_TOOLS/python-NAME, which is not on PATH.
need_virtualenv() {
  once "virtualenv-$1" install_python "python-$1" "${@:2}"
}

install_node() {
  mkdir -p "$TOOLS/node-$1"
  npm install --prefix "$TOOLS/node-$1" --silent --no-audit --no-fund --save-exact "${@:2}"
}

# need_node NAME PACKAGE@VERSION..: into $TEST_TOOLS/node-NAME/node_modules.
need_node() {
  once "node-$1" install_node "$@"
}

install_conda() {
  need_python conda py-rattler==0.30.0
  "$TOOLS/python/bin/python" "$ROOT/scripts/conda.py" "$TOOLS/conda-$1" "${@:2}"
}

# need_conda NAME PACKAGE=VERSION..: from conda-forge, and onto PATH.
need_conda() {
  once "conda-$1" install_conda "$@"
  PATH=$PATH:$TOOLS/conda-$1/bin
}

export PATH=$TOOLS/python/bin:$PATH
for setup in "$ROOT"/scripts/setup/*.sh; do
  # shellcheck source=/dev/null
  . "$setup"
done
