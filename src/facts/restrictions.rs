//! What a service manager or a container forbids a process, and so its browser too.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::Setting;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Restrictions {
    /// Those that the doctor applies to its own launch, each with the setting that it comes from.
    pub rules: Vec<(Rule, Setting)>,
    /// Directives that could stop a browser, and that the doctor cannot apply.
    pub untested: Vec<Setting>,
    /// The process's own view of the files, where it has its own mounts.
    pub root: Option<PathBuf>,
    pub working_folder: Option<PathBuf>,
    /// Limits of its control group that are nearly used up.
    pub shortages: Vec<Shortage>,
    /// The caller's shell has a tight limit that this process has not. The doctor's launch cannot lift it.
    pub lacks_callers_limits: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Rule {
    NoNewPrivileges,
    /// A resource limit, by systemd's name, such as `LimitNOFILE`.
    Limit(String, u64),
    /// Only these kinds of namespace may be created, by systemd's names.
    Namespaces(Vec<String>),
    NoWritableCode,
    /// Sockets of these families are refused, by their names in C.
    DeniedFamilies(Vec<String>),
    SystemCalls {
        names: Vec<String>,
        is_deny_list: bool,
        /// Whether a refused call only fails. Otherwise the process is killed.
        returns_error: bool,
    },
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Shortage {
    /// `TasksMax` or `MemoryMax`.
    pub directive: &'static str,
    pub limit: u64,
    pub used: u64,
    /// Whether what is left is too little for any browser.
    pub is_fatal: bool,
}

impl Restrictions {
    /// Whether a launch under them could differ from one without.
    pub fn affect_launch(&self) -> bool {
        !self.rules.is_empty()
            || !self.untested.is_empty()
            || self.root.is_some()
            || !self.shortages.is_empty()
    }

    pub fn without(&self, setting: &Setting) -> Self {
        let rules = self.rules.iter().filter(|(_, source)| source != setting).cloned().collect();
        Self { rules, ..self.clone() }
    }
}
