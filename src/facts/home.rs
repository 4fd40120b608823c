//! A Hermes home, and the profile in it.

use std::path::PathBuf;

pub const DEFAULT_PROFILE: &str = "default";

/// New contents for files, which are not written.
pub type EditedFiles = std::collections::BTreeMap<PathBuf, Vec<u8>>;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Home {
    pub path: PathBuf,
    /// The folder that holds the profiles and what they share.
    pub root: PathBuf,
    pub profile: String,
    /// The flag, variable or file that chose it.
    pub chosen_by: &'static str,
    /// Whether the root's `active_profile` file names a profile other than the default.
    pub has_active_profile: bool,
    /// In a trial, what some of its files would hold after a fix.
    pub edited: EditedFiles,
}

impl Home {
    pub fn with_profile(self, profile: &str, chosen_by: &'static str) -> Self {
        let path = if profile == DEFAULT_PROFILE {
            self.root.clone()
        } else {
            self.root.join("profiles").join(profile)
        };
        Self { path, profile: profile.to_owned(), chosen_by, ..self }
    }

    pub fn config(&self) -> PathBuf {
        self.path.join("config.yaml")
    }

    pub fn dotenv(&self) -> PathBuf {
        self.path.join(".env")
    }
}

pub fn is_profile_name(name: &str) -> bool {
    let allowed = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
    name.len() <= 64 && name.starts_with(|c: char| c.is_ascii_alphanumeric()) && name.chars().all(allowed)
}
