//! The catalog, for a terminal.

use comfy_table::{Table, presets};
use owo_colors::OwoColorize;

use super::wrap;
use crate::report::Code;

pub fn index() -> String {
    let mut table = Table::new();
    table
        .load_style(presets::NOTHING)
        .add_rows(Code::ALL.iter().map(|code| [code.name(), &code.page().title]));
    table.column_iter_mut().for_each(|column| _ = column.set_padding((0, 2)));
    table.trim_fmt() + "\n"
}

pub fn page(code: Code) -> String {
    let page = code.page();
    let mut parts = vec![format!("{}: {}\n", code.name().bold(), page.title), format!("{}\n", page.body)];
    parts.extend(page.signatures.iter().map(|signature| wrap(&signature.sample, "Looks like: ", "  ")));
    parts.extend(page.remedy().map(|remedy| wrap(&remedy.summary, "Remedy: ", "  ")));
    parts.join("\n")
}
