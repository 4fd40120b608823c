//! A page as the bot gets it. Each line of the page's own text has a bar before it, so that none can pose as the doctor's.

use owo_colors::OwoColorize;
use serde_json::{Value, json};

use super::Terminal;
use crate::redact::Redacted;
use crate::report::SCHEMA_VERSION;
use crate::report::page::{Coverage, PageView, Place, Search, Snapshot};

const SHOWN_ERRORS: usize = 5;

pub fn text(report: &Redacted, terminal: Terminal, verbose: bool) -> String {
    let Some(page) = &report.page else { return String::new() };
    let most = if verbose { usize::MAX } else { SHOWN_ERRORS };
    let requests =
        page.failed_requests.iter().flatten().map(|request| format!("{} {}", request.error, request.url));
    let mut sections = vec![
        format!("{}\n{}", page.url.bold(), summary(page, terminal)),
        quoted(
            "What the model gets",
            page.snapshot
                .iter()
                .flat_map(|snapshot| snapshot.text.as_ref().unwrap_or(&snapshot.start).lines()),
            usize::MAX,
            terminal,
        ),
        quoted("Console errors", page.console_errors.iter().flatten(), most, terminal),
        quoted("Failed requests", requests, most, terminal),
        format!(
            "{}\n{}",
            verdict(page).bold(),
            page.find.as_ref().map(|search| found(search, terminal)).unwrap_or_default()
        ),
    ];
    sections.extend(super::text::findings(report, terminal, verbose));
    sections.retain(|section| !section.is_empty());
    sections.join("\n")
}

fn verdict(page: &PageView) -> &'static str {
    match (page.coverage, page.readable) {
        (Some(Coverage::All), _) => "The bot can read this page.",
        (Some(Coverage::Part), Some(true)) => "The bot can read only a part of this page.",
        (Some(Coverage::Part), _) => "The bot gets a part of this page, but not its main content.",
        (_, Some(false)) => "The bot cannot read this page.",
        _ => "Could not tell whether the bot can read this page.",
    }
}

fn found(Search { text, found, place }: &Search, terminal: Terminal) -> String {
    let place = match place {
        Some(Place::Frame) => " It is in a frame.",
        Some(Place::ShadowRoot) => " It is in a shadow root.",
        Some(Place::AfterCut) => " It comes after the cut that Hermes makes in a long page.",
        Some(Place::Late) => " It comes late, after the bot's first look.",
        Some(Place::LeftOut) => " It is on the page, and the tool leaves it out.",
        Some(Place::Nowhere) => " It is nowhere on the page.",
        None => "",
    };
    let sentence = match found {
        Some(true) => format!("\"{text}\" reaches the model."),
        Some(false) => format!("\"{text}\" does not reach the model.{place}"),
        None => format!("Could not tell whether \"{text}\" reaches the model."),
    };
    terminal.wrap(&sentence, "", "")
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
    let rest = if *is_cut_short { "Hermes cuts it short" } else { "not cut short" };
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
