//! `hermes-browser fix --undo`.

use std::path::Path;

use anyhow::Result;
use serde_json::json;

use crate::cli::output::{self, Extent};
use crate::fix::{self, Format, Undo, UndoneFile};

/// Exits with 1 if a file was not put back.
pub fn run(home: &Path, is_json: bool) -> Result<u8> {
    let (files, earlier, notes) = match fix::undo(home)? {
        Undo::NothingToUndo => (Vec::new(), 0, vec!["There is no fix to undo.".to_owned()]),
        Undo::Files { files, earlier, record } => {
            fix::plugin::remove_leftovers(home);
            let notes = notes(&files, earlier, &record);
            (files, earlier, notes)
        }
    };
    if is_json {
        let describe = |file: &UndoneFile| json!({"path": file.path.to_string_lossy(), "undone": file.outcome.is_undone(), "message": file.to_string()});
        let files: Vec<_> = files.iter().map(describe).collect();
        let document = json!({"files": files, "earlier_fixes": earlier, "summary": notes.join(" ")});
        output::print_json(&document, Extent::OneProfile)?;
    } else {
        files.iter().map(UndoneFile::to_string).chain(notes).try_for_each(output::say)?;
    }
    Ok(files.iter().any(|file| !file.outcome.is_undone()).into())
}

/// What the user may want to do next.
fn notes(files: &[UndoneFile], earlier: usize, record: &Path) -> Vec<String> {
    let undone: Vec<_> = files.iter().filter(|file| file.outcome.is_undone()).collect();
    let mut notes = Vec::new();
    if !undone.is_empty() {
        notes.push("A running Hermes keeps its present settings until it is restarted.".into());
    }
    if undone.iter().any(|file| Format::of_file(&file.path) == Some(Format::DropIn)) {
        notes.push("Before that, run `systemctl daemon-reload`. Add --user for a user's service.".into());
    }
    if earlier > 0 {
        notes.push(if undone.len() == files.len() {
            "Run the same command again to undo the fix before this one.".into()
        } else {
            format!("To give this fix up and undo the one before it, remove {}.", record.display())
        });
    }
    notes
}
