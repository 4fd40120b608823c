//! How a running process can differ from a fresh one: in its environment, and in its code.

use std::path::Path;

use jiff::Timestamp;

use crate::host::env::Env;
use crate::host::files;

/// The variables that differ between two environments, less those that any two shells differ in.
pub fn differences(a: &Env, b: &Env) -> Vec<String> {
    let is_noise = |name: &str| {
        ["_", "PWD", "OLDPWD", "SHLVL", "HERMES_HOME"].contains(&name)
            || ["TERM", "SSH_", "TMUX", "LS_", "XDG_SESSION"].iter().any(|prefix| name.starts_with(prefix))
    };
    let names = a
        .texts()
        .chain(b.texts())
        .map(|(name, _)| name)
        .filter(|name| !is_noise(name) && a.raw(name) != b.raw(name));
    names.collect::<std::collections::BTreeSet<_>>().into_iter().map(str::to_owned).collect()
}

/// Whether a variable is known to change which browser is used or whether it starts.
pub fn bears_on_browsing(name: &str) -> bool {
    let parts = [
        "BROWSER_",
        "BROWSERBASE",
        "CAMOFOX",
        "FIRECRAWL",
        "PLAYWRIGHT",
        "PUPPETEER",
        "CHROME",
        "_PROXY",
        "DISPLAY",
        "BU_CDP",
    ];
    let whole = [
        "PATH",
        "HOME",
        "TMPDIR",
        "CI",
        "LD_LIBRARY_PATH",
        "LD_PRELOAD",
        "PYTHONPATH",
        "PYTHONHOME",
        "NODE_OPTIONS",
        "HERMES_RUNTIME_DIR",
    ];
    whole.contains(&name) || parts.iter().any(|part| name.to_uppercase().contains(part))
}

/// When the code in `source` last changed, by the files that decide about browsers.
pub fn code_changed(source: &Path) -> Option<Timestamp> {
    let deciding = [
        "hermes_cli/__init__.py",
        "model_tools.py",
        "tools/registry.py",
        "tools/browser_tool.py",
        "tools/browser_use_cli.py",
    ];
    deciding.iter().filter_map(|file| files::modified(&source.join(file))).max()
}

/// The commit that a checkout is at.
pub fn checked_out(source: &Path) -> Option<String> {
    let head = files::text(source.join(".git/HEAD"))?;
    let Some(branch) = head.trim().strip_prefix("ref: ") else { return Some(head.trim().to_owned()) };
    let packed = || {
        let references = files::text(source.join(".git/packed-refs"))?;
        references.lines().find_map(|line| line.strip_suffix(branch)).map(str::to_owned)
    };
    files::text(source.join(".git").join(branch)).or_else(packed).map(|commit| commit.trim().to_owned())
}
