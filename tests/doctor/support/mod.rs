pub mod chat;
pub mod http;
mod machine;
mod run;

use std::path::{Path, PathBuf};
use std::process::Child;
use std::time::{Duration, Instant};

pub use machine::Machine;
pub use run::Run;

pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// Something that `scripts/install-tools` installed.
pub fn tool(path: &str) -> PathBuf {
    let tool = repository("target/tools").join(path);
    assert!(tool.exists(), "{} is missing: run the tests with scripts/test", tool.display());
    tool
}

pub fn chromium() -> String {
    std::fs::read_to_string(tool("browser")).unwrap().trim().to_owned()
}

/// The native helper in one of the npm packages.
pub fn helper(package: &str) -> PathBuf {
    let cpu = if cfg!(target_arch = "aarch64") { "arm64" } else { "x64" };
    tool(&format!("node_modules/{package}/bin/agent-browser-linux-{cpu}"))
}

/// Waits for something that is sure to happen. The limit only keeps a broken test from hanging.
pub fn eventually<T>(what: &str, mut attempt: impl FnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(value) = attempt() {
            return value;
        }
        assert!(started.elapsed() < Duration::from_mins(3), "never happened: {what}");
        std::thread::sleep(Duration::from_millis(50));
    }
}

/// A process that the test started, ended with the test.
pub struct Background(pub Child);

impl Drop for Background {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}
