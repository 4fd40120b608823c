//! The browsers on disk.

use std::path::PathBuf;

use jiff::Timestamp;

use super::{Executable, Setting};
use crate::proof::{LeftByRoot, NoProof};

pub const BROWSER_VARIABLE: &str = "AGENT_BROWSER_EXECUTABLE_PATH";

#[derive(Debug, Clone, Default)]
pub struct Browser {
    /// What satisfies Hermes's check: a program, or just a folder's name.
    pub seen_by_hermes: Option<PathBuf>,
    pub hermes_finds: bool,
    /// When the later of the two answers appeared on disk.
    pub installed_at: Option<Timestamp>,
    /// What would be launched.
    pub launched: Option<Executable>,
    /// The setting that names the browser outright.
    pub named_by: Option<Setting>,
    /// Other browsers that look sound.
    pub spares: Vec<PathBuf>,
    /// A folder where browsers are looked for, and that this user may not read.
    pub unreadable: Option<UnreadableFolder>,
    /// agent-browser searches `PATH` by running `which`.
    pub lacks_which: bool,
    /// Whether a headed browser needs `DISPLAY` here. A Mac does not, nor a helper that can start Xvfb.
    pub needs_display_variable: bool,
    /// Whether the folders where fonts usually are hold none.
    pub lacks_usual_fonts: bool,
    pub setuid_helper: Option<PathBuf>,
    /// The file or folder through which someone other than root could replace the browser.
    pub replaceable_through: Option<PathBuf>,
    /// Whether what finally runs is still a script.
    pub ends_in_script: bool,
    /// Whether its binary lies in a folder that holds Chromium's resources, and no home.
    pub has_own_folder: bool,
    /// `None` where Chromium uses the system's certificates.
    pub certificate_stores: Option<CertificateStores>,
}

/// The folders where Chromium looks for the certificates that its user trusts.
#[derive(Debug, Clone)]
pub struct CertificateStores {
    /// Every release uses this one if it exists.
    pub old: PathBuf,
    /// That of later releases, unless the old one exists.
    pub new: Option<PathBuf>,
}

#[derive(Debug, Clone)]
pub struct UnreadableFolder {
    /// The outermost folder that keeps this user out of the place where the browser is looked for.
    pub closed: PathBuf,
    pub owner: String,
    pub left_by_root: Result<LeftByRoot, NoProof>,
    pub named_by: Option<Setting>,
}
