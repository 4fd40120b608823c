//! One run of the doctor. Every report is held against the committed schema.

use std::process::Command;
use std::sync::LazyLock;

use serde_json::Value;

use super::repository;

static SCHEMA: LazyLock<jsonschema::Validator> = LazyLock::new(|| {
    jsonschema::validator_for(
        &hermes_browser::sys::files::json(repository("docs/report.schema.json")).unwrap(),
    )
    .unwrap()
});

pub struct Run {
    pub code: i32,
    pub report: Value,
}

impl Run {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let stderr = String::from_utf8_lossy(&output.stderr);
        assert!(stderr.lines().all(|line| line.starts_with("The ticket was written to ")), "{stderr}");
        Self::checked(output.status.code().unwrap(), &output.stdout)
    }

    pub fn checked(code: i32, json: &[u8]) -> Self {
        let report = serde_json::from_slice(json).unwrap();
        SCHEMA.validate(&report).unwrap();
        Self { code, report }
    }

    pub fn findings(&self) -> impl Iterator<Item = &Value> {
        let parts = self.report["links"].as_array().unwrap().iter().chain([&self.report["host"]]);
        parts.flat_map(|part| part["findings"].as_array().unwrap())
    }

    /// One line for each finding, with the evidence of those that are not fine. It is short enough for a CI log.
    fn outline(&self) -> String {
        let line = |finding: &Value| {
            let head = format!("{} {} {}", finding["status"], finding["code"], finding["summary"]);
            if finding["status"] == "pass" || finding["status"] == "info" {
                return head;
            }
            format!("{head}\n    {}", finding["evidence"])
        };
        self.findings().map(line).collect::<Vec<_>>().join("\n")
    }

    /// The finding with this code, which must have this status.
    #[track_caller]
    pub fn expect(&self, status: &str, code: &str) -> &Value {
        let found = self.findings().find(|finding| finding["code"] == code && finding["status"] == status);
        found.unwrap_or_else(|| panic!("no {status} {code} in\n{}", self.outline()))
    }

    /// The failure that must be the first.
    #[track_caller]
    pub fn fails(&self, code: &str) -> &Value {
        let finding = self.expect("fail", code);
        assert_eq!(
            (self.code, self.report["first_broken"].as_str()),
            (1, code.split('.').next()),
            "{}",
            self.outline()
        );
        finding
    }

    /// The finding that a page loaded, on a machine where nothing fails.
    #[track_caller]
    pub fn works(&self) -> &Value {
        assert_eq!(self.code, 0, "{}", self.outline());
        self.expect("pass", "launch.loaded")
    }

    /// A drill's steps that had this outcome.
    pub fn steps(&self, code: &str, outcome: &str) -> Vec<&str> {
        let steps = self
            .findings()
            .filter(|finding| finding["code"] == code)
            .flat_map(|finding| finding["steps"].as_array().unwrap());
        steps.filter(|step| step["outcome"] == outcome).map(|step| step["name"].as_str().unwrap()).collect()
    }
}
