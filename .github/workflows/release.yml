name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 5
    steps:
      - uses: actions/checkout@v4
      - name: Check the tag against Cargo.toml, and take its notes from the changelog
        run: scripts/release-notes "$GITHUB_REF_NAME" > notes.md
      - uses: actions/upload-artifact@v4
        with:
          name: notes
          path: notes.md

  # Every package carries these, for a container on another system or CPU.
  static:
    needs: check
    strategy:
      matrix:
        include:
          - { os: ubuntu-24.04, target: x86_64-unknown-linux-musl }
          - { os: ubuntu-24.04-arm, target: aarch64-unknown-linux-musl }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 40
    env:
      TARGET: ${{ matrix.target }}
      CC: musl-gcc
    steps:
      - uses: actions/checkout@v4
      - run: |
          sudo apt-get update
          sudo apt-get install -y musl-tools
          rustup update stable
          rustup target add "$TARGET"
          cargo build --locked --release --target "$TARGET"
          cp "target/$TARGET/release/hermes-browser" "hermes-browser-$TARGET"
      - run: scripts/try-program "./hermes-browser-$TARGET"
      - uses: actions/upload-artifact@v4
        with:
          name: static-${{ matrix.target }}
          path: hermes-browser-${{ matrix.target }}

  package:
    needs: static
    strategy:
      matrix:
        include:
          # A static program runs on any Linux, so its wheel has the tags of both kinds.
          - { os: ubuntu-24.04, target: x86_64-unknown-linux-musl, tags: --compatibility manylinux2014 musllinux_1_2 }
          - { os: ubuntu-24.04-arm, target: aarch64-unknown-linux-musl, tags: --compatibility manylinux2014 musllinux_1_2 }
          - { os: macos-15, target: aarch64-apple-darwin }
          - { os: macos-15-intel, target: x86_64-apple-darwin }
          - { os: windows-2025, target: x86_64-pc-windows-msvc }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    env:
      TARGET: ${{ matrix.target }}
      STATIC: packaging/wheel/data/share/hermes-browser
    steps:
      # The wheel's man pages are links.
      - run: git config --global core.symlinks true
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          pattern: static-*
          merge-multiple: true
          path: ${{ env.STATIC }}
      - if: runner.os == 'Linux'
        run: |
          sudo apt-get update
          sudo apt-get install -y musl-tools
          echo CC=musl-gcc >> "$GITHUB_ENV"
          rm "$STATIC/hermes-browser-$TARGET"
      - run: |
          rustup update stable
          rustup target add "$TARGET"
          pipx run maturin build --release --target "$TARGET" --out dist ${{ matrix.tags }}
      - name: Pack the same program without Python
        run: |
          mkdir package
          cp -r LICENSE CHANGELOG.md man packaging/monitoring "$STATIC"/* package
          if [ "$RUNNER_OS" = Windows ]; then
            cp "target/$TARGET/release/hermes-browser.exe" package
            cp package/hermes-browser.exe dist
            (cd package && 7z a "../dist/hermes-browser-$TARGET.zip" .)
          else
            cp "target/$TARGET/release/hermes-browser" package
            tar -czf "dist/hermes-browser-$TARGET.tar.gz" -C package .
          fi
      - name: Run what is shipped
        run: |
          scripts/try-program package/hermes-browser
          scripts/try-program pipx run --spec dist/*.whl hermes-browser
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: dist

  publish:
    needs: package
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: |
          sha256sum -- hermes* > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --notes-file notes.md -- hermes* SHA256SUMS
        env:
          GH_TOKEN: ${{ github.token }}
