//! `hermes-browser fix --undo`.

use std::path::Path;

use anyhow::Result;

use crate::cli::output;
use crate::fix::{self, Undo};

/// Exits with 1 if a file was not put back.
pub fn run(home: &Path) -> Result<u8> {
    let Undo::Files(files) = fix::undo(home)? else {
        output::say("There is no fix to undo.")?;
        return Ok(0);
    };
    files.iter().try_for_each(output::say)?;
    let mut undone = files.iter().filter(|file| file.outcome.is_undone()).peekable();
    if undone.peek().is_some() {
        output::say("A running Hermes keeps its present settings until it is restarted.")?;
    }
    if undone.any(|file| file.path.extension().is_some_and(|extension| extension == "conf")) {
        output::say("Before that, run `systemctl daemon-reload`. Add --user for a user's service.")?;
    }
    Ok(files.iter().any(|file| !file.outcome.is_undone()).into())
}
