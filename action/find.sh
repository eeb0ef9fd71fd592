#!/usr/bin/env bash
# Sets the output `binary` to a given binary or a verified release. If there is neither, it sets `build-key` too.
set -euo pipefail

fail() {
  echo "::error title=patchgate::$1"
  exit 2
}

sha256() {
  if command -v sha256sum >/dev/null; then sha256sum; else shasum -a 256; fi | cut -d ' ' -f 1
}

fetch() {
  curl --fail --silent --location --retry 3 --max-time 120 "$@"
}

# The token is in no command line, and curl does not pass it on to the host that a redirect names.
api() {
  fetch --header @- --header "Accept: $1" "$GITHUB_API_URL/repos/$SOURCE_REPOSITORY/releases/$2" <<<"Authorization: Bearer $GITHUB_TOKEN"
}

# A private repository gives its assets only through the API.
download_privately() {
  local id
  [ -n "${GITHUB_TOKEN:-}" ] && [ -n "${GITHUB_API_URL:-}" ] || return
  id=$(api application/vnd.github+json "tags/$tag" | jq -e --arg name "$1" '.assets[] | select(.name == $name) | .id') || return
  api application/octet-stream "assets/$id" >"$folder/$1"
}

download() {
  fetch --output "$folder/$1" "$GITHUB_SERVER_URL/$SOURCE_REPOSITORY/releases/download/$tag/$1" || download_privately "$1"
}

# GitHub shows a checksum after `sha256:`, and some tools print it in capitals.
expected=$(tr -d '[:space:]' <<<"$SHA256" | tr '[:upper:]' '[:lower:]')
expected=${expected#sha256:}
[ -z "$SHA256" ] || [ -n "$expected" ] || fail "The input 'sha256' holds no checksum."

if [ -n "$BINARY" ]; then
  [ -x "$BINARY" ] || fail "The input 'binary' does not name an executable file."
  [ -z "$expected" ] || [ "$(sha256 <"$BINARY")" = "$expected" ] || fail "The input 'binary' does not have the checksum in 'sha256'."
  echo "binary=$BINARY" >>"$GITHUB_OUTPUT"
  exit
fi

cd "$GITHUB_ACTION_PATH"
folder=$RUNNER_TEMP/patchgate-bin
mkdir -p "$folder"
echo "binary=$folder/patchgate" >>"$GITHUB_OUTPUT"
tag=v$(sed -n 's/^version = "\(.*\)"$/\1/p' Cargo.toml | head -n 1)
asset=patchgate-$RUNNER_OS-$RUNNER_ARCH

# A release stands in for the source only if it was built from the very commit that the workflow names.
is_released() {
  [ -n "$SOURCE_REPOSITORY" ] && download COMMIT && { [ "$SOURCE_REF" = "$tag" ] || [ "$SOURCE_REF" = "$(cat "$folder/COMMIT")" ]; }
}

if is_released && download "$asset"; then
  if [ -z "$expected" ]; then
    download SHA256SUMS || fail "Release $tag has no SHA256SUMS, so its binary cannot be verified."
    expected=$(awk -v name="$asset" '$2 == name { print $1 }' "$folder/SHA256SUMS")
  fi
  [ "$(sha256 <"$folder/$asset")" = "$expected" ] || fail "$asset of release $tag does not have the expected checksum."
  chmod +x "$folder/$asset"
  mv "$folder/$asset" "$folder/patchgate"
  exit
fi

missing="No release was found for this ref and runner"
remedy="Publish $tag. For a private copy, set 'release-token' to a token that can read it, and have jq installed."
[ -z "$expected" ] || fail "$missing, and a build cannot be checked against 'sha256'. $remedy"
echo "::warning title=patchgate::$missing, so patchgate is built from the action's source, which takes minutes. $remedy"
digest=$(find Cargo.toml Cargo.lock src rules -type f -print0 | LC_ALL=C sort -z | xargs -0 cat | sha256)
echo "build-key=$asset-${ImageOS:-any}-$digest" >>"$GITHUB_OUTPUT"
