//! Whether a browser has any font. Only a Linux system can be without one.

use std::path::Path;

use crate::facts::{Env, Os, ProgramFormat, file_name};
use crate::sys::deadline::Deadline;
use crate::sys::workspace::Workspace;
use crate::sys::{env, files};

const FOLDERS: [&str; 4] = ["/usr/share/fonts", "/usr/local/share/fonts", "~/.local/share/fonts", "~/.fonts"];
const DEEPEST: usize = 4;

/// Whether the usual folders hold no font. It ends at the first font, so it costs next to nothing.
pub fn usual_folders_are_empty(env: &Env) -> bool {
    Os::current().program_format == ProgramFormat::Elf
        && !env.places(&FOLDERS).iter().any(|folder| holds_font(folder, DEEPEST))
}

fn holds_font(path: &Path, depth: usize) -> bool {
    if regex!(r"(?i)\.(?:otf|ttc|ttf|woff2?)$").is_match(file_name(path)) {
        return files::open(path).is_ok();
    }
    depth > 0 && files::entries(path).iter().any(|entry| holds_font(entry, depth - 1))
}

/// fontconfig decides, because its settings may name other folders, or hide the usual ones.
pub fn are_absent(env: &Env, workspace: &Workspace, deadline: Deadline) -> bool {
    let Some(program) = env::which(env, "fc-list") else {
        let has_own_settings = env.get("FONTCONFIG_FILE").or(env.get("FONTCONFIG_PATH")).is_some();
        return usual_folders_are_empty(env) && !has_own_settings;
    };
    let listing = workspace.run(workspace.command(program, env).args(["--format", "."]), deadline);
    Os::current().program_format == ProgramFormat::Elf
        && listing.succeeded()
        && listing.stdout.trim().is_empty()
}
