//! The catalog, for a terminal.

use owo_colors::OwoColorize;

use super::Terminal;
use crate::report::Code;

/// One line for each code, so that it can be searched.
pub fn index() -> String {
    let width = Code::ALL.iter().map(|code| code.name().len()).max().unwrap_or_default();
    let line = |code: &Code| format!("{:width$}  {}\n", code.name(), code.page().title);
    Code::ALL.iter().map(line).collect::<Vec<_>>().concat()
}

pub fn page(code: Code, terminal: Terminal) -> String {
    let page = code.page();
    let heading = terminal.wrap(&format!("{}: {}", code.name(), page.title), "", "  ");
    let mut parts = vec![heading.replacen(code.name(), &code.name().bold().to_string(), 1)];
    parts.extend(page.body.split("\n\n").map(|text| paragraph(text, terminal)));
    parts.extend(
        page.signatures.iter().map(|signature| terminal.wrap(&signature.sample, "Looks like: ", "  ")),
    );
    parts.extend(page.remedy().map(|remedy| terminal.wrap(&remedy.summary, "Remedy: ", "  ")));
    parts.join("\n")
}

/// Fills a paragraph or a list of Markdown to the terminal's width. Code stays as it is.
fn paragraph(text: &str, terminal: Terminal) -> String {
    if text.starts_with("    ") || text.starts_with("```") {
        return format!("{text}\n");
    }
    let fill = |item: &str| {
        let words: Vec<_> = item.split_whitespace().collect();
        terminal.wrap(&words.join(" "), "", if item.starts_with("- ") { "  " } else { "" })
    };
    text.replace("\n- ", "\n\n- ").split("\n\n").map(fill).collect()
}
