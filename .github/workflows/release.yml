# Publishes the files that action/find.sh looks for: a binary for each runner, SHA256SUMS and COMMIT. Beside
# them go a wheel and an npm package for each platform. Nothing is uploaded to PyPI or to npm.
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
        run: |
          docker run --rm --volume "$PWD:/source" --workdir /source rust:1.95-bullseye sh -c \
            'apt-get update -qq && apt-get install -y -qq python3-pip && pip3 install -q maturin==1.17.2 && maturin build --release --out dist'
      - name: Build
        if: runner.os != 'Linux'
        run: |
          rustup toolchain install 1.95 --profile minimal
          RUSTUP_TOOLCHAIN=1.95 pipx run maturin==1.17.2 build --release --out dist
      - name: Try the wheel, and take the binary from it
        run: |
          python3 -m venv "$RUNNER_TEMP/try"
          "$RUNNER_TEMP/try/bin/pip" install --no-index dist/*.whl
          "$RUNNER_TEMP/try/bin/patchgate" --version
          cp "$RUNNER_TEMP/try/bin/patchgate" "patchgate-$RUNNER_OS-$RUNNER_ARCH"
      - run: gh release upload "$GITHUB_REF_NAME" "patchgate-$RUNNER_OS-$RUNNER_ARCH" dist/*.whl --clobber
        env:
          GH_TOKEN: ${{ github.token }}

  publish:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write # to add the checksums and publish
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - name: Add npm's packages and the checksums, and publish
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          gh release download "$GITHUB_REF_NAME" --pattern 'patchgate-*'
          packaging/npm/pack.py . patchgate-Linux-X64 patchgate-Linux-ARM64 patchgate-macOS-ARM64
          sha256sum patchgate-* >SHA256SUMS
          echo "$GITHUB_SHA" >COMMIT
          gh release upload "$GITHUB_REF_NAME" patchgate-*.tgz SHA256SUMS COMMIT --clobber
          gh release edit "$GITHUB_REF_NAME" --draft=false
