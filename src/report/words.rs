//! The fixed words of a report: its links, its statuses and its scopes.

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};

/// An enum that reads the same in JSON and in text. A later release's word is read as the one after `else`.
macro_rules! words {
    ($(#[$doc:meta])* $name:ident { $($variant:ident = $word:literal),+ $(,)? } $(else $other:ident)?) => {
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

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                let word = String::deserialize(deserializer)?;
                let known = Self::ALL.iter().copied().find(|known| known.word() == word);
                known$(.or(Some(Self::$other)))?.ok_or_else(|| serde::de::Error::custom("an unknown word"))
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
words!(Verdict { Pass = "pass", Warn = "warn", Unknown = "unknown", Fail = "fail" } else Unknown);
words!(
    /// From the least to the most serious.
    Status { Info = "info", Pass = "pass", Warn = "warn", Unknown = "unknown", Fail = "fail" } else Unknown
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
    } else Unknown
);
words!(Basis { Observed = "observed", Inferred = "inferred" } else Inferred);
words!(Outcome { Passed = "passed", Failed = "failed", Unsupported = "unsupported" } else Unsupported);
words!(
    /// The most that a remedy touches. None changes the host's security.
    Scope {
        Conversation = "conversation",
        Process = "process",
        Config = "config",
        Service = "service",
        File = "file",
        Package = "package",
        Account = "account",
        Diagnosis = "diagnosis",
    } else Diagnosis
);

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

impl From<Verdict> for LinkStatus {
    fn from(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Pass => Self::Pass,
            Verdict::Warn => Self::Warn,
            Verdict::Unknown => Self::Unknown,
            Verdict::Fail => Self::Fail,
        }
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
