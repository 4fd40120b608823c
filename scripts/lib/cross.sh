# Sourced by the scripts that build for another system.
tools=$PWD/target/tools

install_debian_packages() {
  dpkg --status "$@" >/dev/null 2>&1 && return
  local sudo
  sudo=$([ "$(id -u)" = 0 ] || echo sudo)
  $sudo apt-get update -qq
  $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@"
}

# Installs conda-forge's packages into a folder. More arguments go to micromamba.
install_from_conda() {
  command -v micromamba >/dev/null || { echo "This script needs micromamba on PATH." >&2; exit 1; }
  [ -d "$1/conda-meta" ] || micromamba create --yes --quiet --channel conda-forge --prefix "$@"
}

# Runs a cargo command for a target. Where rustup lacks the target, its standard library is built from source.
cargo_for() {
  local target=$1 command=$2
  shift 2
  if rustup target add "$target" 2>/dev/null; then
    cargo "$command" --locked --target "$target" "$@"
    return
  fi
  install_from_conda "$tools/rust-src" --no-deps "rust-src=$(rustc --version | cut -d ' ' -f 2)"
  RUSTC_BOOTSTRAP=1 __CARGO_TESTS_ONLY_SRC_ROOT=$tools/rust-src/lib/rustlib/src/rust/library \
    cargo "$command" --locked -Zbuild-std --target "$target" "$@"
}
