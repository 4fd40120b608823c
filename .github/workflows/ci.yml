name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  linux:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - run: rustup update stable
      - run: bash .ci/run

  # The tests against a real Hermes read /proc, so macOS runs the unit tests and one report.
  macos:
    runs-on: macos-15
    steps:
      - uses: actions/checkout@v4
      - run: rustup update stable
      - run: cargo clippy --locked -- -D warnings
      - run: cargo test --locked --lib
      - run: cargo run --locked -- doctor --json | jq -e '.first_broken == "backend"'
