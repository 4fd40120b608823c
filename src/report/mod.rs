//! The report. Its JSON form is a contract: fields are added, never renamed or removed, and a new
//! field is optional so that saved reports stay valid.

mod action;
mod catalog;
mod code;
pub mod comparison;
pub mod page;
pub mod saved;
mod words;

pub use self::action::{Action, Change, Class, ConfigEdit, ContainerShell, Proof, Shell};
pub use self::catalog::{Page, nearest, recognise};
pub use self::code::Code;
pub use self::words::{Basis, LinkId, LinkStatus, Outcome, Scope, Status, Verdict};

use std::cmp::Reverse;
use std::fmt::{self, Display};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub const SCHEMA_VERSION: u32 = 1;
pub const BUILTIN: &str = "builtin";

/// What `hermes-browser doctor` found.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[schemars(title = "hermes-browser report")]
pub struct Report {
    pub schema_version: u32,
    pub verdict: Verdict,
    /// The first link that fails.
    pub first_broken: Option<LinkId>,
    /// The answer in a sentence or two.
    pub summary: String,
    pub doctor_version: String,
    /// RFC 3339, in the machine's time zone.
    pub generated_at: String,
    /// Whether links 1 to 4 were judged for a restarted gateway, and not for the caller's shell.
    pub preflight: bool,
    pub hermes: Hermes,
    pub host: Host,
    /// All six, in order.
    #[schemars(length(equal = 6))]
    pub links: Vec<Link>,
    /// What happened when, for a process that is or may be stale.
    pub timeline: Vec<Moment>,
    /// The failures' remedies, in the order to apply them.
    pub next_steps: Vec<Remedy>,
    /// The browser settings that are made.
    pub settings: Vec<Evidence>,
    /// The latest log events that bear on browsers.
    pub log_events: Vec<Evidence>,
    /// The bot's latest calls of browser tools, oldest first.
    #[serde(default)]
    pub calls: Vec<Call>,
    /// For a fault: when the bot last managed what fails now, and then each change since.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub since_it_worked: Vec<Moment>,
    /// The command that applies the next steps. Null if only a person can take them.
    #[serde(default)]
    pub fix_command: Option<String>,
    /// Present only for `page`, and never written with the report.
    #[serde(skip)]
    pub page: Option<page::PageView>,
    /// Absent in a saved report, whose commands are written already.
    #[serde(skip)]
    pub shell: Option<Shell>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Call {
    /// RFC 3339, in the machine's time zone.
    pub at: String,
    pub platform: String,
    pub tool: String,
    pub host: Option<String>,
    /// Null if the call worked.
    pub error: Option<String>,
}

/// The Hermes that was examined.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Hermes {
    pub version: Option<String>,
    /// `classic`, `npx`, `pm`, `launcher` or `unknown`.
    pub generation: Option<String>,
    pub command: Option<String>,
    pub home: String,
    pub profile: String,
    /// The account whose rights the examination had.
    pub user: String,
    pub helper_version: Option<String>,
    pub browser_version: Option<String>,
    /// The home folder of `user`.
    #[serde(default)]
    pub user_home: Option<String>,
    /// Where the built-in tools browse, such as `local Chromium`.
    #[serde(default)]
    pub route: Option<String>,
    #[serde(default)]
    pub helper_path: Option<String>,
    #[serde(default)]
    pub browser_path: Option<String>,
    /// The container that it runs in, if the doctor was run on that container's host. Paths are then the container's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub container: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Host {
    #[serde(default)]
    pub name: Option<String>,
    pub os: String,
    pub arch: String,
    pub findings: Vec<Finding>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Link {
    pub id: LinkId,
    pub status: LinkStatus,
    pub summary: String,
    /// Time spent gathering this link's facts. Links overlap.
    pub duration_ms: u64,
    pub findings: Vec<Finding>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Finding {
    /// A page of `hermes-browser explain`.
    #[schemars(with = "String")]
    pub code: Code,
    pub status: Status,
    pub basis: Basis,
    /// `builtin` or `mcp:NAME`.
    pub route: String,
    #[serde(default)]
    pub subject: Subject,
    /// Whether `--ignore` accepted it, so that it counts for no status and no exit code.
    #[serde(default)]
    pub ignored: bool,
    pub summary: String,
    pub evidence: Vec<Evidence>,
    pub remedy: Option<Remedy>,
    /// A drill's steps.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub steps: Vec<Step>,
    /// A few words for the link's summary.
    #[serde(skip)]
    pub brief: Option<String>,
    /// The names of the settings in its evidence.
    #[serde(skip)]
    pub cited: Vec<String>,
}

/// What a finding is about. It tells two findings with the same code apart.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct Subject {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub profile: Option<String>,
    /// The kind of process, such as `gateway`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub role: Option<String>,
    /// Several are separated by commas.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub platform: Option<String>,
    /// A key of `config.yaml`, or a variable.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
    /// An MCP server.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub server: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Evidence {
    /// A file and line, a command, or a process.
    pub source: String,
    pub detail: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Remedy {
    /// A sentence that starts with "Or" is an alternative. The commands are those of the last alternative.
    pub summary: String,
    pub scope: Scope,
    /// The actions as commands, to be run in order: for PowerShell on Windows, and else for a POSIX shell.
    pub commands: Vec<String>,
    #[serde(default, deserialize_with = "saved::known_actions")]
    pub actions: Vec<Action>,
    /// Present if it is for another container than the rest of the report.
    #[serde(skip)]
    pub shell: Option<Box<Shell>>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Step {
    pub name: String,
    pub outcome: Outcome,
    pub detail: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Moment {
    /// RFC 3339, in the machine's time zone.
    pub at: String,
    pub event: String,
    pub source: Option<String>,
}

impl Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { profile, role, platform, key, server } = self;
        let parts = [("", role), ("profile ", profile), ("on ", platform), ("", key), ("server ", server)];
        let named: Vec<_> =
            parts.into_iter().filter_map(|(kind, name)| Some(format!("{kind}{}", name.as_ref()?))).collect();
        f.write_str(&named.join(", "))
    }
}

impl Link {
    /// A pass is inferred if any part of it is. A fault is inferred unless one of its findings was observed.
    pub fn is_inferred(&self) -> bool {
        let deciding =
            self.findings.iter().filter(|finding| LinkStatus::from(finding.weight()) == self.status);
        let bases: Vec<_> = deciding.map(|finding| finding.basis).collect();
        match self.status {
            LinkStatus::Pass => bases.contains(&Basis::Inferred),
            LinkStatus::Warn | LinkStatus::Fail => !bases.is_empty() && !bases.contains(&Basis::Observed),
            LinkStatus::Skip | LinkStatus::Blocked | LinkStatus::Unknown => false,
        }
    }
}

impl Finding {
    /// The status with which it counts.
    pub fn weight(&self) -> Status {
        if self.ignored { Status::Info } else { self.status }
    }
}

impl Remedy {
    pub fn new(scope: Scope, summary: impl Into<String>) -> Self {
        Self { summary: summary.into(), scope, commands: Vec::new(), actions: Vec::new(), shell: None }
    }
}

impl Evidence {
    pub fn new(source: impl Display, detail: impl Display) -> Self {
        Self { source: source.to_string(), detail: detail.to_string() }
    }
}

impl Report {
    pub fn findings(&self) -> impl Iterator<Item = &Finding> {
        self.links.iter().flat_map(|link| &link.findings).chain(&self.host.findings)
    }

    /// The first of the most serious findings, unless none needs attention.
    pub fn cause(&self) -> Option<&Finding> {
        self.findings()
            .filter(|finding| finding.weight() > Status::Pass)
            .min_by_key(|finding| Reverse(finding.status))
    }

    pub fn remedies_mut(&mut self) -> impl Iterator<Item = &mut Remedy> {
        let findings =
            self.links.iter_mut().flat_map(|link| &mut link.findings).chain(&mut self.host.findings);
        findings.flat_map(|finding| &mut finding.remedy).chain(&mut self.next_steps)
    }

    pub fn exit_code(&self, strict: bool) -> u8 {
        match self.verdict {
            Verdict::Fail => 1,
            Verdict::Warn | Verdict::Unknown if strict => 1,
            _ if self.links.iter().any(|link| link.id.is_fresh() && link.status == LinkStatus::Unknown) => 3,
            _ => 0,
        }
    }
}

pub fn schema() -> String {
    format!("{:#}\n", schemars::schema_for!(Report).as_value())
}
