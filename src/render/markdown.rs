//! The report as a ticket attachment. Text from the machine is escaped or fenced, so it stays text.

use crate::redact::Redacted;
use crate::report::{Call, Evidence, Finding, Moment, Remedy};

pub fn render(report: &Redacted) -> String {
    let data = super::json::line(report);
    let report = &super::with_commands(report);
    let hermes = &report.hermes;
    let is_powershell = report.shell.as_ref().is_some_and(|shell| shell.is_powershell);
    let language = if is_powershell { "powershell" } else { "sh" };
    let verdict = match report.first_broken {
        Some(link) => format!("{} at `{}`", report.verdict.word(), link.word()),
        None => report.verdict.word().to_owned(),
    };
    let links = report.links.iter().zip(1..).map(|(link, number)| {
        vec![format!("{number} {}", link.id.title()), link.status.word().into(), link.summary.clone()]
    });
    let system = format!("{} ({})", report.host.os, report.host.arch);
    let versions = [
        ("Hermes", hermes.version.as_ref()),
        ("Generation", hermes.generation.as_ref()),
        ("Command", hermes.command.as_ref()),
        ("Home", Some(&hermes.home)),
        ("Profile", Some(&hermes.profile)),
        ("Helper", hermes.helper_version.as_ref()),
        ("Browser", hermes.browser_version.as_ref()),
        ("Route", hermes.route.as_ref()),
        ("System", Some(&system)),
        ("hermes-browser", Some(&report.doctor_version)),
        ("Generated", Some(&report.generated_at)),
    ];
    let versions =
        versions.into_iter().filter_map(|(name, value)| Some(vec![name.to_owned(), value?.clone()]));

    let sections = [
        ("Links", table(&["Link", "Status", "Summary"], links)),
        (
            "The bot's latest calls",
            table(&["Time", "Platform", "Tool", "Host", "Result"], report.calls.iter().map(call)),
        ),
        ("Timeline", moments(&report.timeline)),
        ("Since it last worked", moments(&report.since_it_worked)),
        (
            "Next steps",
            report.next_steps.iter().map(|step| remedy(step, language)).collect::<Vec<_>>().join("\n"),
        ),
        ("Versions", table(&["Item", "Value"], versions)),
        ("Browser settings", evidence(&report.settings)),
        ("Log lines", evidence(&report.log_events)),
        ("Findings", report.findings().map(|found| finding(found, language)).collect::<Vec<_>>().join("\n")),
        ("For `hermes-browser show`", folded("The same report as JSON", &fenced("json", data.trim_end()))),
    ];
    let mut parts =
        vec![format!("# hermes-browser report\n\n**Verdict: {verdict}.** {}\n", inline(&report.summary))];
    parts.extend(
        sections
            .into_iter()
            .filter(|(_, body)| !body.is_empty())
            .map(|(title, body)| format!("## {title}\n\n{body}")),
    );
    parts.join("\n")
}

fn moments(moments: &[Moment]) -> String {
    let row = |Moment { at, event, source }: &Moment| {
        vec![at.clone(), event.clone(), source.clone().unwrap_or_default()]
    };
    table(&["Time", "Event", "Source"], moments.iter().map(row))
}

fn call(Call { at, platform, tool, host, error }: &Call) -> Vec<String> {
    let result = error.clone().unwrap_or_else(|| "worked".into());
    vec![at.clone(), platform.clone(), tool.clone(), host.clone().unwrap_or_default(), result]
}

fn finding(finding: &Finding, language: &str) -> String {
    let heading = format!(
        "### `{}`: {}, {}, {}\n",
        finding.code.name(),
        finding.status.word(),
        finding.basis.word(),
        inline(&finding.route)
    );
    let steps = finding.steps.iter().map(|step| {
        vec![step.name.clone(), step.outcome.word().into(), step.detail.clone().unwrap_or_default()]
    });
    let parts = [
        heading,
        format!("{}\n", inline(&finding.summary)),
        evidence(&finding.evidence),
        table(&["Step", "Outcome", "Detail"], steps),
        finding.remedy.as_ref().map(|own| remedy(own, language)).unwrap_or_default(),
    ];
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n")
}

fn remedy(remedy: &Remedy, language: &str) -> String {
    let commands = if remedy.commands.is_empty() {
        String::new()
    } else {
        format!("\n{}", fenced(language, &remedy.commands.join("\n")))
    };
    format!("Remedy: {}\n{commands}", inline(&remedy.summary))
}

fn evidence(items: &[Evidence]) -> String {
    let lines: Vec<_> = items.iter().map(|item| format!("{}: {}", item.source, item.detail)).collect();
    if lines.is_empty() { String::new() } else { fenced("text", &lines.join("\n")) }
}

fn table(header: &[&str], rows: impl Iterator<Item = Vec<String>>) -> String {
    let row = |cells: Vec<String>| {
        format!("| {} |\n", cells.iter().map(|cell| inline(cell)).collect::<Vec<_>>().join(" | "))
    };
    let body: String = rows.map(row).collect();
    if body.is_empty() {
        body
    } else {
        format!("| {} |\n|{}\n{body}", header.join(" | "), "---|".repeat(header.len()))
    }
}

fn folded(title: &str, body: &str) -> String {
    format!("<details><summary>{title}</summary>\n\n{body}\n</details>\n")
}

/// A fence longer than any run of backticks inside it.
fn fenced(language: &str, text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat((longest + 1).max(3));
    format!("{fence}{language}\n{text}\n{fence}\n")
}

/// One line in which nothing is markup, a link, or a mention.
fn inline(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for (at, c) in text.char_indices() {
        let (before, after) = (&text[..at], &text[at + c.len_utf8()..]);
        let is_inside_word =
            before.ends_with(char::is_alphanumeric) && after.starts_with(char::is_alphanumeric);
        match c {
            '\n' => escaped.push(' '),
            '_' if is_inside_word => escaped.push(c),
            '@' => escaped.push_str("@&#8203;"),
            ':' if after.starts_with("//") => escaped.push_str("\\:"),
            '\\' | '`' | '*' | '_' | '[' | ']' | '<' | '>' | '|' | '#' | '&' | '~' | '$' => {
                escaped.extend(['\\', c]);
            }
            _ => escaped.push(c),
        }
    }
    escaped
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn machine_text_cannot_break_out() {
        assert_eq!(inline("a|b\n# <img> [x](y) my_name `c`"), r"a\|b \# \<img\> \[x\](y) my_name \`c\`");
        assert_eq!(fenced("text", "```\n# out"), "````text\n```\n# out\n````\n");
    }
}
