//! The report. Its JSON form is a contract: fields are added, never renamed or removed, and a new
//! field is optional so that saved reports stay valid.

mod action;
mod catalog;
mod code;

pub use self::action::{Action, Change, Class, ConfigEdit, Shell};
pub use self::catalog::{Page, nearest, recognise};
pub use self::code::Code;

use std::fmt::Display;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub const SCHEMA_VERSION: u32 = 1;
pub const BUILTIN: &str = "builtin";

/// What `hermes-browser doctor` found.
#[derive(Debug, Clone, Serialize, JsonSchema)]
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
    /// The bot's latest calls of tools that open a page, oldest first.
    #[serde(default)]
    pub calls: Vec<Call>,
    #[serde(skip)]
    pub shell: Shell,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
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
#[derive(Debug, Clone, Serialize, JsonSchema)]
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
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Host {
    pub os: String,
    pub arch: String,
    pub findings: Vec<Finding>,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Link {
    pub id: LinkId,
    pub status: LinkStatus,
    pub summary: String,
    /// Time spent gathering this link's facts. Links overlap.
    pub duration_ms: u64,
    pub findings: Vec<Finding>,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Finding {
    /// A page of `hermes-browser explain`.
    #[schemars(with = "String")]
    pub code: Code,
    pub status: Status,
    pub basis: Basis,
    /// `builtin` or `mcp:NAME`.
    pub route: String,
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

#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Evidence {
    /// A file and line, a command, or a process.
    pub source: String,
    pub detail: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Remedy {
    pub summary: String,
    pub scope: Scope,
    /// The actions as commands, to be run in order: for PowerShell on Windows, and else for a POSIX shell.
    pub commands: Vec<String>,
    #[serde(default)]
    pub actions: Vec<Action>,
}

/// The most that a remedy touches. None changes the host's security.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Scope {
    Conversation,
    Process,
    Config,
    Service,
    File,
    Package,
    Account,
    Diagnosis,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Step {
    pub name: String,
    pub outcome: Outcome,
    pub detail: Option<String>,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Moment {
    /// RFC 3339, in the machine's time zone.
    pub at: String,
    pub event: String,
    pub source: Option<String>,
}

/// An enum that reads the same in JSON and in text.
macro_rules! words {
    ($(#[$doc:meta])* $name:ident { $($variant:ident = $word:literal),+ $(,)? }) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
        pub enum $name {
            $(#[serde(rename = $word)] $variant),+
        }

        impl $name {
            pub const ALL: &[Self] = &[$(Self::$variant),+];

            pub fn word(self) -> &'static str {
                match self {
                    $(Self::$variant => $word),+
                }
            }
        }
    };
}

words!(LinkId {
    Backend = "backend",
    Helper = "helper",
    Browser = "browser",
    Launch = "launch",
    Gateway = "gateway",
    Conversation = "conversation",
});
words!(Verdict { Pass = "pass", Warn = "warn", Unknown = "unknown", Fail = "fail" });
words!(
    /// From the least to the most serious.
    Status { Info = "info", Pass = "pass", Warn = "warn", Unknown = "unknown", Fail = "fail" }
);
words!(
    /// `blocked`: an earlier link must be fixed first. `skip`: the link does not apply.
    LinkStatus {
        Skip = "skip",
        Blocked = "blocked",
        Pass = "pass",
        Warn = "warn",
        Unknown = "unknown",
        Fail = "fail",
    }
);
words!(Basis { Observed = "observed", Inferred = "inferred" });
words!(Outcome { Passed = "passed", Failed = "failed", Unsupported = "unsupported" });

impl LinkId {
    /// Whether the link is about a fresh process, as the first four are.
    pub fn is_fresh(self) -> bool {
        self <= Self::Launch
    }

    pub fn number(self) -> usize {
        self as usize + 1
    }

    pub fn title(self) -> String {
        self.word()[..1].to_uppercase() + &self.word()[1..]
    }
}

impl From<Status> for LinkStatus {
    fn from(status: Status) -> Self {
        match status {
            Status::Info => Self::Skip,
            Status::Pass => Self::Pass,
            Status::Warn => Self::Warn,
            Status::Unknown => Self::Unknown,
            Status::Fail => Self::Fail,
        }
    }
}

impl Remedy {
    pub fn new(scope: Scope, summary: impl Into<String>) -> Self {
        Self { summary: summary.into(), scope, commands: Vec::new(), actions: Vec::new() }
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
