name: Build

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  archive:
    name: ${{ matrix.system }}
    runs-on: ${{ matrix.runner }}
    container: ${{ matrix.container }}
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        include:
          # Its glibc is 2.28, so the archive runs on systems from 2019 on.
          - { system: linux, runner: ubuntu-latest, container: "almalinux:8", options: "" }
          - { system: windows, runner: windows-latest, container: "", options: "" }
          - { system: macos, runner: macos-latest, container: "", options: --universal }
    steps:
      - name: Install what the container lacks
        if: matrix.system == 'linux'
        run: |
          dnf install -y gcc git unzip
          curl --proto =https -fsS https://sh.rustup.rs | sh -s -- -y --default-toolchain none
          echo "$HOME/.cargo/bin" >>"$GITHUB_PATH"
      - uses: actions/checkout@v5
      - name: Install Rust
        run: rustup update stable && rustup default stable
      - name: Add both Mac targets
        if: matrix.system == 'macos'
        run: rustup target add aarch64-apple-darwin x86_64-apple-darwin
      - name: Test
        run: cargo test --locked --workspace
      - name: Package
        run: cargo xtask package ${{ matrix.options }}
      - name: Unpack outside the checkout
        run: |
          unzip -q target/dist/*.zip -d "$RUNNER_TEMP/unpacked"
          mv "$RUNNER_TEMP"/unpacked/quell-* "$RUNNER_TEMP/quell"
      - name: Check that no C runtime has to be installed
        if: matrix.system == 'windows'
        run: if grep -il vcruntime140.dll "$RUNNER_TEMP"/quell/{Quell.clap,quell.exe}; then exit 1; fi
      - name: Test the archive's plugin
        run: QUELL_CLAP="$RUNNER_TEMP/quell/Quell.clap" cargo test --locked -p quell-plugin --test clap
      - name: Test the archive's command
        run: |
          "$RUNNER_TEMP/quell/quell" denoise assets/demo.wav -o "$RUNNER_TEMP/clean.flac"
          "$RUNNER_TEMP/quell/quell" vad "$RUNNER_TEMP/clean.flac" | grep speech
      - uses: actions/upload-artifact@v6
        with:
          name: quell-${{ matrix.system }}
          path: target/dist/*.zip
          if-no-files-found: error
