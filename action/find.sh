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

download() {
  curl --fail --silent --location --retry 3 --max-time 120 --output "$folder/$1" "$release/$1"
}

if [ -n "$BINARY" ]; then
  [ -x "$BINARY" ] || fail "The input 'binary' does not name an executable file."
  echo "binary=$BINARY" >>"$GITHUB_OUTPUT"
  exit
fi

cd "$GITHUB_ACTION_PATH"
folder=$RUNNER_TEMP/patchgate-bin
mkdir -p "$folder"
echo "binary=$folder/patchgate" >>"$GITHUB_OUTPUT"
tag=v$(sed -n 's/^version = "\(.*\)"$/\1/p' Cargo.toml | head -n 1)
asset=patchgate-$RUNNER_OS-$RUNNER_ARCH
release=$GITHUB_SERVER_URL/$SOURCE_REPOSITORY/releases/download/$tag

# A release stands in for the source only if it was built from the very commit that the workflow names.
is_released() {
  [ -n "$SOURCE_REPOSITORY" ] && download COMMIT && { [ "$SOURCE_REF" = "$tag" ] || [ "$SOURCE_REF" = "$(cat "$folder/COMMIT")" ]; }
}

if is_released && download "$asset"; then
  if [ -z "$SHA256" ]; then
    download SHA256SUMS || fail "Release $tag has no SHA256SUMS, so its binary cannot be verified."
    SHA256=$(awk -v name="$asset" '$2 == name { print $1 }' "$folder/SHA256SUMS")
  fi
  [ "$(sha256 <"$folder/$asset")" = "$SHA256" ] || fail "$asset of release $tag does not have the expected checksum."
  chmod +x "$folder/$asset"
  mv "$folder/$asset" "$folder/patchgate"
  exit
fi

echo "No release matches this ref and runner, so patchgate is built from the action's source."
digest=$(find Cargo.toml Cargo.lock src rules -type f -print0 | LC_ALL=C sort -z | xargs -0 cat | sha256)
echo "build-key=$asset-${ImageOS:-any}-$digest" >>"$GITHUB_OUTPUT"
