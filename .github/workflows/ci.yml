name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

env:
  # The `rust-version` of Cargo.toml.
  RUSTUP_TOOLCHAIN: "1.95"

jobs:
  linux:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile default
      - uses: Swatinem/rust-cache@v2
      - run: bash .ci/run

  # Both runners have Chrome in its usual folder.
  systems:
    strategy:
      fail-fast: false
      matrix:
        include:
          - os: windows-2025
            scripts: Scripts
            doctor: hermes-browser.exe
            chrome: C:/Program Files/Google/Chrome/Application/chrome.exe
          - os: macos-15
            scripts: bin
            doctor: hermes-browser
            chrome: /Applications/Google Chrome.app/Contents/MacOS/Google Chrome
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile default
      - uses: Swatinem/rust-cache@v2
      - run: cargo clippy --locked -- -D warnings
      - run: cargo build --locked
      - if: runner.os == 'macOS'
        run: cargo test --locked --lib
      - name: Install Hermes and agent-browser
        run: |
          python -m venv target/venv
          target/venv/${{ matrix.scripts }}/python -m pip install --quiet hermes-agent==0.19.0
          npm install --no-audit --no-fund --ignore-scripts --prefix target/npm agent-browser@0.26.0
      - name: Test against them
        run: target/venv/${{ matrix.scripts }}/python -B -m unittest discover --verbose tests/systems
        env:
          TEST_DOCTOR: ${{ github.workspace }}/target/debug/${{ matrix.doctor }}
          TEST_BROWSER: ${{ matrix.chrome }}
          TEST_HELPER_PACKAGE: ${{ github.workspace }}/target/npm/node_modules/agent-browser
