# Publishes the files that action/find.sh looks for: a binary for each runner, SHA256SUMS and COMMIT.
name: Release

on:
  push:
    tags: ["v*.*.*"]

permissions: {}

jobs:
  draft:
    runs-on: ubuntu-24.04
    permissions:
      contents: write # to create the release
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - name: Check that the tag is the crate's version
        run: grep -qx "version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml
      - run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes
        env:
          GH_TOKEN: ${{ github.token }}

  build:
    needs: draft
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-latest]
    runs-on: ${{ matrix.runner }}
    permissions:
      contents: write # to add the binary
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - name: Build against an old C library, which every Linux runner can load
        if: runner.os == 'Linux'
        run: docker run --rm --volume "$PWD:/source" --workdir /source rust:1.95-bullseye cargo build --release --locked
      - name: Build
        if: runner.os != 'Linux'
        run: |
          rustup toolchain install 1.95 --profile minimal
          cargo +1.95 build --release --locked
      - name: Try the binary
        run: |
          target/release/patchgate --version
          cp target/release/patchgate "patchgate-$RUNNER_OS-$RUNNER_ARCH"
      - run: gh release upload "$GITHUB_REF_NAME" "patchgate-$RUNNER_OS-$RUNNER_ARCH" --clobber
        env:
          GH_TOKEN: ${{ github.token }}

  publish:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write # to add the checksums and publish
    steps:
      - name: Add the checksums, and publish
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          gh release download "$GITHUB_REF_NAME" --pattern 'patchgate-*'
          sha256sum patchgate-* >SHA256SUMS
          echo "$GITHUB_SHA" >COMMIT
          gh release upload "$GITHUB_REF_NAME" SHA256SUMS COMMIT --clobber
          gh release edit "$GITHUB_REF_NAME" --draft=false
