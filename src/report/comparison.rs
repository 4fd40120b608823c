//! What differs between two reports, less what differs between any two runs.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::{Code, Evidence, Finding, Hermes, Report, Status, Subject};

#[derive(Debug)]
pub struct Comparison<'a> {
    /// The verdict and the links.
    pub statuses: Vec<Difference>,
    /// Versions, paths and the route.
    pub setup: Vec<Difference>,
    pub settings: Vec<Difference>,
    /// The findings that only the old report has, the most serious first.
    pub gone: Vec<&'a Finding>,
    pub new: Vec<&'a Finding>,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Difference {
    pub name: String,
    pub old: Option<String>,
    pub new: Option<String>,
}

/// Values by their names, in the order in which to show them.
type Values = Vec<(String, Option<String>)>;

impl<'a> Comparison<'a> {
    pub fn of(old: &'a Report, new: &'a Report) -> Self {
        // Another release may word a finding differently, or lack a field.
        let is_same_release = old.doctor_version == new.doctor_version;
        let mut setup = differences(&setup(old), &setup(new));
        let has_both =
            |difference: &Difference| is_same_release || difference.old.is_some() && difference.new.is_some();
        setup.extend(differences(&added_setup(old), &added_setup(new)).into_iter().filter(has_both));
        Self {
            statuses: differences(&statuses(old), &statuses(new)),
            setup,
            settings: differences(&settings(old), &settings(new)),
            gone: only_in(old, new, is_same_release),
            new: only_in(new, old, is_same_release),
        }
    }

    pub fn is_empty(&self) -> bool {
        let Self { statuses, setup, settings, gone, new } = self;
        statuses.is_empty() && setup.is_empty() && settings.is_empty() && gone.is_empty() && new.is_empty()
    }
}

fn differences(old: &Values, new: &Values) -> Vec<Difference> {
    let [old_values, new_values]: [BTreeMap<_, _>; 2] =
        [old, new].map(|values| values.iter().cloned().collect());
    let mut seen = BTreeSet::new();
    let names = old.iter().chain(new).map(|(name, _)| name).filter(|name| seen.insert(*name));
    let compare = |name: &String| {
        let [old, new] = [&old_values, &new_values].map(|values| values.get(name).cloned().flatten());
        (old != new).then(|| Difference { name: name.clone(), old, new })
    };
    names.filter_map(compare).collect()
}

fn statuses(report: &Report) -> Values {
    let links = report
        .links
        .iter()
        .map(|link| (format!("{} {}", link.id.number(), link.id.title()), link.status.word()));
    let all = [("Verdict".to_owned(), report.verdict.word())].into_iter().chain(links);
    all.map(|(name, word)| (name, Some(word.to_owned()))).collect()
}

fn setup(Report { hermes, host, preflight, .. }: &Report) -> Values {
    named([
        ("Hermes version", hermes.version.as_deref()),
        ("Hermes generation", hermes.generation.as_deref()),
        ("Hermes command", hermes.command.as_deref()),
        ("Hermes home", Some(&hermes.home)),
        ("Profile", Some(&hermes.profile)),
        ("User", Some(&hermes.user)),
        ("System", Some(&host.os)),
        ("CPU", Some(&host.arch)),
        ("Kind of run", Some(if *preflight { "pre-flight" } else { "ordinary" })),
        ("Helper version", hermes.helper_version.as_deref()),
        ("Browser version", hermes.browser_version.as_deref()),
    ])
}

/// The fields that release 0.1.0 lacks.
fn added_setup(report: &Report) -> Values {
    let Hermes { helper_path, browser_path, route, .. } = &report.hermes;
    named([
        ("Helper path", helper_path.as_deref()),
        ("Browser path", browser_path.as_deref()),
        ("Route", route.as_deref()),
    ])
}

fn named<const N: usize>(values: [(&str, Option<&str>); N]) -> Values {
    values.into_iter().map(|(name, value)| (name.to_owned(), value.map(str::to_owned))).collect()
}

/// A setting that moved to another line is the same. One that moved to another file is not.
fn settings(report: &Report) -> Values {
    let setting = |Evidence { source, detail }: &Evidence| {
        let (name, value) = detail.split_once([':', '=']).unwrap_or((detail, ""));
        let file = source.trim_end_matches(|c: char| c.is_ascii_digit()).trim_end_matches(':');
        let value = Some(value.trim()).filter(|value| !value.is_empty()).unwrap_or("empty");
        (name.to_owned(), Some(format!("{value} ({file})")))
    };
    report.settings.iter().map(setting).collect()
}

/// What makes two findings the same.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Identity<'a> {
    code: Code,
    status: Status,
    route: &'a str,
    subject: Option<&'a Subject>,
    /// A fault's summary, without the numbers, which are pids, times and durations.
    wording: Option<String>,
}

impl<'a> Identity<'a> {
    fn of(finding: &'a Finding, is_same_release: bool) -> Self {
        let Finding { code, status, route, subject, summary, .. } = finding;
        Self {
            code: *code,
            status: *status,
            route,
            subject: is_same_release.then_some(subject),
            wording: (is_same_release && *status > Status::Pass).then(|| without_numbers(summary)),
        }
    }
}

fn without_numbers(text: &str) -> String {
    let is_number = |word: &&str| word.trim_start_matches('(').starts_with(|c: char| c.is_ascii_digit());
    text.split_whitespace().filter(|word| !is_number(word)).collect::<Vec<_>>().join(" ")
}

fn only_in<'a>(report: &'a Report, other: &Report, is_same_release: bool) -> Vec<&'a Finding> {
    let others: BTreeSet<_> =
        other.findings().map(|finding| Identity::of(finding, is_same_release)).collect();
    let mut findings: Vec<_> = report
        .findings()
        .filter(|finding| !others.contains(&Identity::of(finding, is_same_release)))
        .collect();
    findings.sort_by_key(|finding| Reverse(finding.status));
    findings
}
