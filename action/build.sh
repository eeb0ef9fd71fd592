#!/usr/bin/env bash
# Builds the action's own source into $BINARY. It runs there, so that the checkout's Cargo settings do not apply.
set -euo pipefail
cd "$GITHUB_ACTION_PATH"

if ! command -v cargo >/dev/null; then
  echo "::error title=patchgate::This runner has no cargo. Install Rust, use a released version, or set the input 'binary'."
  exit 2
fi
needed=$(sed -n 's/^rust-version = "\(.*\)"$/\1/p' Cargo.toml)
present=$(rustc --version | cut -d ' ' -f 2) || present=0
if [ "$(printf '%s\n' "$needed" "$present" | sort -V | head -n 1)" != "$needed" ]; then
  rustup toolchain install "$needed" --profile minimal --no-self-update
  export RUSTUP_TOOLCHAIN=$needed
fi
target=$RUNNER_TEMP/patchgate-build
cargo build --release --locked --no-default-features --features github --target-dir "$target"
cp "$target/release/patchgate" "$BINARY"
rm -rf "$target"
