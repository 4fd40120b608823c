//! How findings are built.

use std::fmt::Display;
use std::panic::{self, AssertUnwindSafe};

use crate::facts::{HermesProcess, McpServer, Setting};
use crate::report::{Action, BUILTIN, Basis, Code, Evidence, Finding, Remedy, Scope, Status, Subject};

impl Code {
    pub fn fail(self, summary: impl Into<String>) -> Finding {
        self.with(Status::Fail, summary)
    }

    pub fn unknown(self, summary: impl Into<String>) -> Finding {
        self.with(Status::Unknown, summary)
    }

    pub fn warn(self, summary: impl Into<String>) -> Finding {
        self.with(Status::Warn, summary)
    }

    pub fn pass(self, summary: impl Into<String>) -> Finding {
        self.with(Status::Pass, summary)
    }

    pub fn info(self, summary: impl Into<String>) -> Finding {
        self.with(Status::Info, summary)
    }

    /// An observed finding about the built-in route. One that needs attention gets its page's remedy.
    pub fn with(self, status: Status, summary: impl Into<String>) -> Finding {
        Finding {
            code: self,
            status,
            basis: Basis::Observed,
            route: BUILTIN.into(),
            subject: Subject::default(),
            ignored: false,
            summary: summary.into(),
            evidence: Vec::new(),
            remedy: if status > Status::Pass { self.page().remedy() } else { None },
            steps: Vec::new(),
            brief: None,
            cited: Vec::new(),
        }
    }
}

impl Finding {
    pub fn fails(&self) -> bool {
        self.status == Status::Fail
    }

    /// Whether it fails, or is unknown.
    pub fn blocks(&self) -> bool {
        self.status > Status::Warn
    }

    pub fn inferred(self) -> Self {
        self.inferred_if(true)
    }

    pub fn inferred_if(self, inferred: bool) -> Self {
        Self { basis: if inferred { Basis::Inferred } else { self.basis }, ..self }
    }

    pub fn brief(self, brief: impl Into<String>) -> Self {
        Self { brief: Some(brief.into()), ..self }
    }

    pub fn evidence(self, source: impl Display, detail: impl Display) -> Self {
        self.with_evidence([Evidence::new(source, detail)])
    }

    pub fn with_evidence(mut self, evidence: impl IntoIterator<Item = Evidence>) -> Self {
        self.evidence.extend(evidence);
        self
    }

    pub fn settings<'a>(self, settings: impl IntoIterator<Item = &'a Setting>) -> Self {
        settings
            .into_iter()
            .fold(self, |finding, setting| finding.citing(&setting.name).with_evidence([setting.into()]))
    }

    /// Notes that the finding is about this setting. The first one is its subject.
    pub fn citing(mut self, name: &str) -> Self {
        self.subject.key.get_or_insert_with(|| name.to_owned());
        self.cited.push(name.to_owned());
        self
    }

    pub fn on_platforms(mut self, platforms: impl IntoIterator<Item = impl Display>) -> Self {
        self.subject.platform = Some(list(platforms));
        self
    }

    pub fn about_process(mut self, process: &HermesProcess) -> Self {
        self.subject.role = Some(process.role.name().into());
        self.subject.profile = Some(process.home.profile.clone());
        self
    }

    /// Puts the finding on the route of an MCP server.
    pub fn about_server(mut self, server: &McpServer) -> Self {
        self.route = server.route();
        self.subject.server = Some(server.name.clone());
        self
    }

    pub fn shadowing(self, settings: &[Setting]) -> Self {
        let shadowed =
            |evidence: Evidence| Evidence { detail: format!("{} (not used)", evidence.detail), ..evidence };
        self.with_evidence(settings.iter().map(Evidence::from).map(shadowed))
    }

    /// Replaces the page's remedy with one that fits better.
    pub fn remedy(self, scope: Scope, summary: impl Into<String>) -> Self {
        Self { remedy: Some(Remedy::new(scope, summary)), ..self }
    }

    pub fn with_remedy(self, remedy: Remedy) -> Self {
        Self { remedy: Some(remedy), ..self }
    }

    /// Adds to the remedy's actions.
    pub fn with_actions(mut self, actions: impl IntoIterator<Item = Action>) -> Self {
        if let Some(remedy) = &mut self.remedy {
            remedy.actions.extend(actions);
        }
        self
    }

    pub fn map_remedy(mut self, reword: impl FnOnce(&str) -> String) -> Self {
        if let Some(remedy) = &mut self.remedy {
            remedy.summary = reword(&remedy.summary);
        }
        self
    }
}

impl From<&Setting> for Evidence {
    fn from(setting: &Setting) -> Self {
        let separator = if setting.source.has_keys() { ": " } else { "=" };
        Self::new(&setting.source, format!("{}{separator}{}", setting.name, setting.value))
    }
}

/// The findings of `check`. If it panics, they are one unknown finding, and the rest of the report survives.
pub fn catch_panic(code: Code, check: impl FnOnce() -> Vec<Finding>) -> Vec<Finding> {
    panic::catch_unwind(AssertUnwindSafe(check)).unwrap_or_else(|_| {
        let finding = code
            .unknown("One check could not finish, because of an error in the doctor itself.")
            .brief("not checked")
            .evidence("the doctor", "had an internal error")
            .remedy(
                Scope::Diagnosis,
                "Run the doctor again with --debug, and report the error to its authors.",
            );
        vec![finding]
    })
}

/// `a, b, c`
pub fn list(items: impl IntoIterator<Item = impl Display>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// `1 thing` or `2 things`
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_check_that_panics_is_one_unknown_finding() {
        let findings = catch_panic(Code::BrowserUnchecked, || panic!("a bug"));
        let outcomes: Vec<_> = findings.iter().map(|finding| (finding.code, finding.status)).collect();
        assert_eq!(outcomes, [(Code::BrowserUnchecked, Status::Unknown)]);
    }
}
