//! A page as the bot gets it. Each line of the page's own text has a bar before it, so that none can pose as the doctor's.

use owo_colors::OwoColorize;
use serde_json::{Value, json};

use super::Terminal;
use crate::redact::Redacted;
use crate::report::SCHEMA_VERSION;
use crate::report::page::{PageView, Snapshot};

const SHOWN_ERRORS: usize = 5;

pub fn text(report: &Redacted, terminal: Terminal, verbose: bool) -> String {
    let Some(page) = &report.page else { return String::new() };
    let most = if verbose { usize::MAX } else { SHOWN_ERRORS };
    let requests =
        page.failed_requests.iter().flatten().map(|request| format!("{} {}", request.error, request.url));
    let verdict = match page.readable {
        Some(true) => "The bot can read this page.",
        Some(false) => "The bot cannot read this page.",
        None => "Could not tell whether the bot can read this page.",
    };
    let mut sections = vec![
        format!("{}\n{}", page.url.bold(), summary(page, terminal)),
        quoted(
            "What the model gets",
            page.snapshot.iter().flat_map(|snapshot| snapshot.start.lines()),
            usize::MAX,
            terminal,
        ),
        quoted("Console errors", page.console_errors.iter().flatten(), most, terminal),
        quoted("Failed requests", requests, most, terminal),
        format!("{}\n", verdict.bold()),
    ];
    sections.extend(super::text::findings(report, terminal, verbose));
    sections.retain(|section| !section.is_empty());
    sections.join("\n")
}

pub fn json(report: &Redacted) -> Value {
    let report = super::with_commands(report);
    let mut document = json!({"schema_version": SCHEMA_VERSION});
    if let (Value::Object(document), Value::Object(page)) = (&mut document, json!(report.page)) {
        document.extend(page);
    }
    document["findings"] = json!(report.findings().collect::<Vec<_>>());
    document
}

fn summary(page: &PageView, terminal: Terminal) -> String {
    let rows = [
        ("Through", Some(format!("{} of the {}, on {}", page.tool, page.instance, page.route))),
        ("Logins", page.logins_from.as_ref().map(|place| format!("the bot's own, in {place}"))),
        ("Status", page.status.map(|status| format!("HTTP {status}"))),
        ("Address", page.final_url.clone()),
        ("Snapshot", page.snapshot.as_ref().map(size)),
    ];
    terminal.columns(
        rows.into_iter().filter_map(|(name, value)| Some([name.to_owned(), value?])),
        [(2, 1), (1, 0)],
    )
}

fn size(Snapshot { characters, lines, is_cut_short, .. }: &Snapshot) -> String {
    let rest = if *is_cut_short { "Hermes cuts the rest of the page off" } else { "not cut short" };
    format!("{characters} characters in {lines} line{}; {rest}", if *lines == 1 { "" } else { "s" })
}

fn quoted(
    title: &str,
    lines: impl Iterator<Item = impl AsRef<str>>,
    most: usize,
    terminal: Terminal,
) -> String {
    let bar = terminal.either("  │ ", "  | ");
    let lines: Vec<_> = lines.map(|line| terminal.quote(line.as_ref(), bar)).collect();
    if lines.is_empty() {
        return String::new();
    }
    let more = if lines.len() > most {
        format!("  {} and more with -v\n", terminal.ellipsis())
    } else {
        String::new()
    };
    format!("{}\n{}{more}", title.bold(), lines[..lines.len().min(most)].concat())
}
