//! `hermes-browser show` and `hermes-browser diff`, which read saved reports.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use clap::ColorChoice;
use serde_json::Value;
use serde_json::error::Category;

use super::args::TextArgs;
use super::output::{self, OWN_ERROR};
use crate::redact::{self, Redacted};
use crate::render;
use crate::render::fleet::Entry;
use crate::report::comparison::Comparison;
use crate::sys::files;

const SIZE_LIMIT: u64 = 16 << 20;
const HOW_TO_SAVE: &str = "Save a report with `hermes-browser doctor --json > report.json`";

/// A wrong file does not keep the others from being shown.
pub fn show(paths: &[PathBuf], args: &TextArgs) -> Result<u8> {
    let (mut entries, mut code) = (Vec::new(), 0);
    for path in paths.iter().flat_map(|path| files_in(path)) {
        match read(&path) {
            Ok(found) => entries.extend(found),
            Err(error) => {
                output::complain(&format!("{error:#}"));
                code = OWN_ERROR;
            }
        }
    }
    let terminal = output::terminal();
    let mut parts = Vec::new();
    if entries.len() == 1 || args.verbose {
        parts.extend(entries.iter().map(|entry| render::text::render(&entry.report, terminal, args.verbose)));
    }
    if entries.len() > 1 {
        parts.push(render::fleet::table(&entries, "File", terminal));
    }
    output::print(&parts.join("\n"), args.color)?;
    Ok(code)
}

pub fn diff(old: &Path, new: &Path, color: ColorChoice) -> Result<u8> {
    let (old, new) = (read_one(old)?, read_one(new)?);
    let comparison = Comparison::of(&old.report, &new.report);
    output::print(&render::diff::render(&old, &new, &comparison, output::terminal()), color)?;
    Ok((!comparison.is_empty()).into())
}

/// The JSON files in a folder, or else the path itself. Windows leaves `*.json` to the program.
fn files_in(path: &Path) -> Vec<PathBuf> {
    let folder = if path.ends_with("*.json") { &path.with_file_name(".") } else { path };
    let is_json = |file: &PathBuf| file.extension().is_some_and(|ending| ending == "json") && file.is_file();
    let found: Vec<_> = files::entries(folder).into_iter().filter(is_json).collect();
    if found.is_empty() { vec![path.to_owned()] } else { found }
}

fn read_one(path: &Path) -> Result<Entry> {
    let mut entries = read(path)?;
    ensure!(
        entries.len() == 1,
        "{} holds {} reports, and diff compares one with one",
        path.display(),
        entries.len()
    );
    Ok(entries.remove(0))
}

fn read(path: &Path) -> Result<Vec<Entry>> {
    let source = redact::printable(&path.display().to_string());
    let reports =
        text_of(path).and_then(|text| parse(&text)).with_context(|| format!("cannot read {source}"))?;
    Ok(reports.into_iter().map(|report| Entry { source: source.clone(), report }).collect())
}

/// A pipe is read too, so that a shell can pass the output of a command.
fn text_of(path: &Path) -> Result<String> {
    ensure!(!path.is_dir(), "it is a folder with no .json file in it");
    let input: Box<dyn Read> = if path == "-" { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
    let mut bytes = Vec::new();
    input.take(SIZE_LIMIT + 1).read_to_end(&mut bytes)?;
    ensure!(
        bytes.len() as u64 <= SIZE_LIMIT,
        "it is larger than {} MiB, which no report is",
        SIZE_LIMIT >> 20
    );
    Ok(files::decode(&bytes))
}

fn parse(text: &str) -> Result<Vec<Redacted>> {
    ensure!(!text.trim().is_empty(), "it is empty. {HOW_TO_SAVE}");
    ensure!(
        !text.starts_with("# hermes-browser"),
        "it is a Markdown ticket. Ask for one made with --report ticket.json"
    );
    // A report that was copied out of a ticket may still have its Markdown fence.
    let fenced =
        text.trim().strip_prefix("```").and_then(|rest| rest.trim_start_matches("json").strip_suffix("```"));
    let documents = serde_json::Deserializer::from_str(fenced.unwrap_or(text)).into_iter::<Value>();
    let explain = |error: serde_json::Error| match error.classify() {
        Category::Eof => anyhow!("it is cut short at line {}", error.line()),
        _ => anyhow!("line {} is not JSON. {HOW_TO_SAVE}", error.line()),
    };
    documents.map(|json| redact::reopen(json.map_err(explain)?)).collect()
}
