//! Makes a report safe to show: no secret, no terminal escape, and for a ticket, no name.
//!
//! Secret values are learnt first and then removed wherever they occur, because a pattern cannot
//! tell a key from a word. Renderers take only a [`Redacted`] report.

mod names;
mod secrets;

use std::ops::Deref;
use std::sync::LazyLock;

use regex::Regex;

use self::names::Names;
use self::secrets::Secrets;
pub use self::secrets::is_secret_name;
use crate::facts::Facts;
use crate::report::{Evidence, Finding, Hermes, Host, Link, Moment, Remedy, Report};

pub const MASK: &str = "[redacted]";
/// Long output is cut only here, after its secrets are gone: half a secret would not be recognised.
const LINE_LIMIT: usize = 25;
const CHAR_LIMIT: usize = 2500;

#[derive(Debug)]
pub struct Redacted(Report);

impl Deref for Redacted {
    type Target = Report;

    fn deref(&self) -> &Report {
        &self.0
    }
}

pub struct Redactor {
    secrets: Secrets,
    /// Present for a ticket.
    names: Option<Names>,
}

impl Redactor {
    pub fn learn(facts: &Facts) -> Self {
        Self { secrets: Secrets::learn(facts), names: None }
    }

    /// Also replaces user names, host names, home paths and chat ids.
    pub fn anonymising(self, facts: &Facts) -> Self {
        Self { names: Some(Names::learn(facts)), ..self }
    }

    pub fn redact(&self, mut report: Report) -> Redacted {
        let mut names = self.names.clone();
        for text in texts(&mut report) {
            *text = scrub_urls(&self.secrets.remove(&printable(text)));
            if let Some(names) = &mut names {
                names.learn_from(text);
            }
        }
        for text in texts(&mut report) {
            *text = shorten(&names.as_ref().map_or_else(|| text.clone(), |names| names.replace(text)));
        }
        Redacted(report)
    }
}

/// Text from the machine, without what a terminal would act on or a reader could not see.
pub fn printable(text: &str) -> String {
    static ESCAPE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\x1b\[[0-?]*[ -/]*[@-~]").expect("valid"));
    let reorders =
        |c: char| matches!(c, '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let shown = |c: char| match c {
        '\n' => Some(c),
        '\t' => Some(' '),
        _ => (!c.is_control() && !reorders(c)).then_some(c),
    };
    ESCAPE.replace_all(text, "").chars().filter_map(shown).collect()
}

/// Masks the parts of any URL that carry credentials, whether or not they were learnt.
fn scrub_urls(text: &str) -> String {
    static PARTS: LazyLock<Regex> = LazyLock::new(|| {
        let login = r"(?<before>://)[^/\s@]+(?<at>@)";
        let query_value = r#"(?<key>[?&][\w.-]+=)[^&\s"'`)]*[^&\s"'`).,:]"#;
        let browser_id = r"(?<path>/devtools/browser/)[\w-]+";
        Regex::new(&[login, query_value, browser_id].join("|")).expect("valid")
    });
    PARTS.replace_all(text, format!("${{before}}${{key}}${{path}}{MASK}${{at}}")).into_owned()
}

/// Keeps the end of long output, which is where the error is.
fn shorten(text: &str) -> String {
    let lines: Vec<_> = text.lines().collect();
    let kept = match lines.len().saturating_sub(LINE_LIMIT) {
        0 => text.to_owned(),
        cut => format!("{}\n…\n{}", lines[0], lines[cut + 2..].join("\n")),
    };
    match kept.chars().count().checked_sub(CHAR_LIMIT) {
        None => kept,
        Some(cut) => kept
            .chars()
            .take(CHAR_LIMIT / 2)
            .chain(['…'])
            .chain(kept.chars().skip(CHAR_LIMIT / 2 + cut))
            .collect(),
    }
}

/// Every string that can hold text from the machine. The patterns name each field, so that a new
/// one does not compile until it is listed here.
fn texts(report: &mut Report) -> Vec<&mut String> {
    let Report {
        schema_version: _,
        verdict: _,
        first_broken: _,
        doctor_version: _,
        generated_at: _,
        preflight: _,
        summary,
        hermes:
            Hermes { version, generation: _, command, home, profile, user, helper_version, browser_version },
        host: Host { os, arch: _, findings },
        links,
        timeline,
        next_steps,
        settings,
        log_events,
    } = report;
    let mut texts = vec![summary, home, profile, user, os];
    texts.extend([version, command, helper_version, browser_version].into_iter().flatten());
    texts.extend(findings.iter_mut().flat_map(finding_texts));
    for Link { id: _, status: _, duration_ms: _, summary, findings } in links {
        texts.push(summary);
        texts.extend(findings.iter_mut().flat_map(finding_texts));
    }
    texts.extend(
        timeline.iter_mut().flat_map(|Moment { at: _, event, source }| source.iter_mut().chain([event])),
    );
    texts.extend(next_steps.iter_mut().flat_map(remedy_texts));
    texts.extend(settings.iter_mut().chain(log_events).flat_map(evidence_texts));
    texts
}

fn finding_texts(finding: &mut Finding) -> impl Iterator<Item = &mut String> {
    let Finding { code: _, status: _, basis: _, route, summary, evidence, remedy, steps, brief } = finding;
    ([route, summary].into_iter().chain(brief))
        .chain(evidence.iter_mut().flat_map(evidence_texts))
        .chain(remedy.iter_mut().flat_map(remedy_texts))
        .chain(steps.iter_mut().flat_map(|step| &mut step.detail))
}

fn evidence_texts(Evidence { source, detail }: &mut Evidence) -> [&mut String; 2] {
    [source, detail]
}

fn remedy_texts(Remedy { summary, scope: _, commands }: &mut Remedy) -> impl Iterator<Item = &mut String> {
    commands.iter_mut().chain([summary])
}

#[cfg(test)]
mod tests;
