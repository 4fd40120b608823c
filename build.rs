//! `include_dir!` does not tell Cargo what it read.

fn main() {
    println!("cargo::rerun-if-changed=checks");
    println!("cargo::rerun-if-changed=src/hermes/process/python");
    println!("cargo::rerun-if-changed=src/hermes/bridge/python");
    println!("cargo::rerun-if-changed=src/hermes/plugin/python");
}
