//! Many reports at a glance: one table grouped by cause, or one line for each.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use comfy_table::{Table, presets};
use owo_colors::OwoColorize;

use super::Terminal;
use crate::redact::Redacted;
use crate::report::{Code, Verdict};

/// A report, and the file or the home that it comes from.
pub struct Entry {
    pub source: String,
    pub report: Redacted,
}

/// The verdict, whose Hermes it is, and the cause.
pub fn line(report: &Redacted) -> String {
    let hermes = &report.hermes;
    let host = place(report).map(|name| format!("@{name}")).unwrap_or_default();
    let cause = report.cause();
    let warning =
        cause.filter(|finding| finding.summary != report.summary && report.verdict == Verdict::Warn);
    let parts = [
        Some(format!("{} {}{host}/{}:", report.verdict.word().to_uppercase(), hermes.user, hermes.profile)),
        Some(report.summary.clone()),
        warning.map(|finding| finding.summary.clone()),
        cause.map(|finding| format!("[{}]", finding.code.name())),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(" ").replace('\n', " ") + "\n"
}

fn place(report: &Redacted) -> Option<&String> {
    report.hermes.container.as_ref().or(report.host.name.as_ref())
}

/// `source_title` heads the last column.
pub fn table(entries: &[Entry], source_title: &str, terminal: Terminal) -> String {
    let groups = groups(entries);
    let mut table = Table::new();
    table.load_style(presets::NOTHING).add_row(["Host", "User", "Profile", "Hermes", source_title]);
    table.add_rows(groups.iter().flatten().map(|entry| row(entry)));
    table.column_iter_mut().for_each(|column| _ = column.set_padding((2, 0)));
    let table = table.trim_fmt() + "\n";

    let mut rows = table.split_inclusive('\n');
    let mut text = format!("{}\n{}", totals(entries, terminal), rows.next().unwrap_or_default().bold());
    for group in &groups {
        text += &heading(group, terminal);
        text.extend(rows.by_ref().take(group.len()));
    }
    text
}

/// The most serious first, and then the most common.
fn groups(entries: &[Entry]) -> Vec<Vec<&Entry>> {
    let mut by_cause: BTreeMap<(Verdict, Option<Code>), Vec<&Entry>> = BTreeMap::new();
    for entry in entries {
        let cause = entry.report.cause().map(|finding| finding.code);
        by_cause.entry((entry.report.verdict, cause)).or_default().push(entry);
    }
    let mut groups: Vec<_> = by_cause.into_values().collect();
    groups.sort_by_key(|group| Reverse((group[0].report.verdict, group.len())));
    groups
}

fn totals(entries: &[Entry], terminal: Terminal) -> String {
    let total = |&verdict: &Verdict| {
        let count = entries.iter().filter(|entry| entry.report.verdict == verdict).count();
        (count > 0).then(|| format!("{count} {}", verdict.word()))
    };
    let totals: Vec<_> = Verdict::ALL.iter().rev().filter_map(total).collect();
    let noun = if entries.len() == 1 { "report" } else { "reports" };
    terminal.wrap(&format!("{} {noun}: {}", entries.len(), totals.join(", ")), "", "")
}

fn heading(group: &[&Entry], terminal: Terminal) -> String {
    let report = &group[0].report;
    let cause = match report.cause() {
        Some(finding) => {
            let title = Some(&finding.code.page().title).filter(|title| !title.is_empty());
            format!("{} [{}]", title.unwrap_or(&finding.summary), finding.code.name())
        }
        None if report.verdict == Verdict::Pass => "Nothing is wrong".into(),
        None => "The report names no cause".into(),
    };
    terminal.marked("", terminal.mark(report.verdict), &format!("{cause} ({})", group.len()))
}

fn row(Entry { source, report }: &Entry) -> [String; 5] {
    let hermes = &report.hermes;
    let cells =
        [place(report), Some(&hermes.user), Some(&hermes.profile), hermes.version.as_ref(), Some(source)];
    cells.map(|cell| cell.map_or_else(|| "-".into(), |text| text.replace('\n', " ")))
}
