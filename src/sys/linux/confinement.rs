//! Landlock: the kernel refuses a thread, and all that it starts, any write outside one folder.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use landlock::{
    ABI, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr, Scope,
    path_beneath_rules,
};

/// Version 1 refuses every move between folders, even inside the allowed one.
pub fn can_confine() -> bool {
    static IS_AVAILABLE: LazyLock<bool> = LazyLock::new(|| {
        let strict = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
        strict.handle_access(AccessFs::from_write(ABI::V2)).and_then(Ruleset::create).is_ok()
    });
    *IS_AVAILABLE
}

/// With `only_programs`, no other program can be run either.
pub fn confine_thread(writable: &Path, only_programs: Option<&[PathBuf]>) -> io::Result<()> {
    let write = AccessFs::from_write(ABI::V3);
    let handled = if only_programs.is_some() { write | AccessFs::Execute } else { write };
    let confine = || {
        Ruleset::default()
            .handle_access(handled)?
            .scope(Scope::Signal)?
            .create()?
            .add_rules(path_beneath_rules([writable, Path::new("/dev")], write))?
            .add_rules(path_beneath_rules(only_programs.unwrap_or_default(), AccessFs::Execute))?
            .restrict_self()
    };
    confine().map(drop).map_err(io::Error::other)
}
