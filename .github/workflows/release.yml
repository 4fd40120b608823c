name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    strategy:
      matrix:
        include:
          # A static program runs on any Linux, so its wheel has the tags of both kinds.
          - { os: ubuntu-24.04, target: x86_64-unknown-linux-musl, tags: --compatibility manylinux2014 musllinux_1_2 }
          - { os: ubuntu-24.04-arm, target: aarch64-unknown-linux-musl, tags: --compatibility manylinux2014 musllinux_1_2 }
          - { os: macos-15, target: aarch64-apple-darwin }
          - { os: macos-15, target: x86_64-apple-darwin }
          - { os: windows-2025, target: x86_64-pc-windows-msvc }
    runs-on: ${{ matrix.os }}
    defaults:
      run:
        shell: bash
    env:
      TARGET: ${{ matrix.target }}
    steps:
      # The wheel's man pages are links.
      - run: git config --global core.symlinks true
      - uses: actions/checkout@v4
      - if: runner.os == 'Linux'
        run: |
          sudo apt-get update
          sudo apt-get install -y musl-tools
          echo CC=musl-gcc >> "$GITHUB_ENV"
      - run: |
          rustup update stable
          rustup target add "$TARGET"
          pipx run maturin build --release --target "$TARGET" --out dist ${{ matrix.tags }}
      - name: Pack the same program without Python
        run: |
          if [ "$RUNNER_OS" = Windows ]; then
            cp "target/$TARGET/release/hermes-browser.exe" dist
          else
            tar -czf "dist/hermes-browser-$TARGET.tar.gz" LICENSE CHANGELOG.md man -C packaging monitoring -C "$PWD/target/$TARGET/release" hermes-browser
          fi
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: dist

  publish:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: |
          sha256sum -- hermes* > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --generate-notes -- hermes* SHA256SUMS
        env:
          GH_TOKEN: ${{ github.token }}
