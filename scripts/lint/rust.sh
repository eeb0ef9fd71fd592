# shellcheck shell=bash
cargo fmt --check
cargo clippy --locked --all-targets -- -D warnings
