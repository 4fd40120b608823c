//! The comparison of two reports, for a terminal.

use owo_colors::OwoColorize;

use super::Terminal;
use super::fleet::Entry;
use crate::report::Finding;
use crate::report::comparison::{Comparison, Difference};

pub fn render(old: &Entry, new: &Entry, comparison: &Comparison<'_>, terminal: Terminal) -> String {
    let sections = [
        ("Status", differences(&comparison.statuses, terminal)),
        ("Versions, paths and route", differences(&comparison.setup, terminal)),
        ("Settings", differences(&comparison.settings, terminal)),
        ("Only in the old report", findings(&comparison.gone, terminal)),
        ("Only in the new report", findings(&comparison.new, terminal)),
    ];
    let mut parts = vec![origin("Old: ", old, terminal) + &origin("New: ", new, terminal)];
    let filled = sections.into_iter().filter(|(_, body)| !body.is_empty());
    parts.extend(filled.map(|(title, body)| format!("{}\n{body}", title.bold())));
    parts.extend(comparison.is_empty().then(|| "Nothing has changed.\n".to_owned()));
    parts.join("\n")
}

fn origin(lead: &str, Entry { source, report }: &Entry, terminal: Terminal) -> String {
    let host = report.host.name.as_ref().map(|name| format!(" on {name}")).unwrap_or_default();
    let text =
        format!("{source}, written{host} at {} by release {}", report.generated_at, report.doctor_version);
    terminal.wrap(&text, lead, "     ")
}

fn differences(differences: &[Difference], terminal: Terminal) -> String {
    let width =
        differences.iter().map(|difference| difference.name.chars().count()).max().unwrap_or_default();
    let line = |Difference { name, old, new }: &Difference| {
        let [old, new] = [old, new].map(|value| value.as_deref().unwrap_or("none"));
        terminal.wrap(
            &format!("{old} {} {new}", terminal.either("→", "->")),
            &format!("  {name:width$}  "),
            &" ".repeat(width + 4),
        )
    };
    differences.iter().map(line).collect()
}

fn findings(findings: &[&Finding], terminal: Terminal) -> String {
    let line = |finding: &&Finding| {
        let subject = finding.subject.to_string();
        let separator = if subject.is_empty() { "" } else { ": " };
        let text = format!("{} [{}{separator}{subject}]", finding.summary, finding.code.name());
        terminal.marked("  ", terminal.mark(finding.status), &text)
    };
    findings.iter().map(line).collect()
}
