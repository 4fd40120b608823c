//! `hermes-browser show` and `hermes-browser diff`, which read saved reports.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use clap::ColorChoice;
use serde_json::Value;

use super::output::{self, OWN_ERROR};
use super::output_args::TextArgs;
use crate::redact::{self, Redacted};
use crate::render;
use crate::render::fleet::Entry;
use crate::report::comparison::Comparison;
use crate::sys::files;

const SIZE_LIMIT: u64 = 16 << 20;
const MOST_REPORTS: usize = 10_000;
const HOW_TO_SAVE: &str = "Save a report with `hermes-browser doctor --json > report.json`";

/// A wrong file or a damaged report does not keep the others from being shown.
pub fn show(paths: &[PathBuf], args: &TextArgs) -> Result<u8> {
    let (mut entries, mut code) = (Vec::new(), 0);
    for path in paths.iter().flat_map(|path| files_in(path)) {
        for found in read(&path) {
            match found {
                Ok(entry) => entries.push(entry),
                Err(error) => {
                    output::complain(&format!("{error:#}"));
                    code = OWN_ERROR;
                }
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
    let mut entries = read(path).into_iter().collect::<Result<Vec<_>>>()?;
    ensure!(
        entries.len() == 1,
        "{} holds {} reports, and diff compares one with one",
        path.display(),
        entries.len()
    );
    Ok(entries.remove(0))
}

fn read(path: &Path) -> Vec<Result<Entry>> {
    let source = redact::printable(&path.display().to_string());
    let reports = text_of(path).map_or_else(|error| vec![Err(error)], |text| parse(&text));
    let entry = |report: Result<Redacted>| {
        Ok(Entry { report: report.with_context(|| format!("cannot read {source}"))?, source: source.clone() })
    };
    reports.into_iter().map(entry).collect()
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

/// Each report in `text`, whatever stands around it. There is at least one item.
fn parse(text: &str) -> Vec<Result<Redacted>> {
    // A tool such as jq may have sorted the keys. The report then starts its line.
    let start_of_report = regex!(r#"(?m)(?<certain>\{\s*"schema_version")|^\{"#);
    let (mut reports, mut at) = (Vec::new(), 0);
    while reports.len() < MOST_REPORTS
        && let Some(parts) = start_of_report.captures_at(text, at)
    {
        let start = parts.get_match().start();
        let mut values = serde_json::Deserializer::from_str(&text[start..]).into_iter::<Value>();
        at = start + 1;
        match values.next() {
            Some(Ok(json)) if json.get("schema_version").is_some() => {
                reports.push(redact::reopen(json));
                at = start + values.byte_offset();
            }
            Some(Err(_)) if parts.name("certain").is_some() => {
                let line = memchr::memchr_iter(b'\n', &text.as_bytes()[..start]).count() + 1;
                reports.push(Err(anyhow!("the report at line {line} is damaged or cut short")));
            }
            _ => {}
        }
    }
    if reports.len() == MOST_REPORTS {
        reports.push(Err(anyhow!("only its first {MOST_REPORTS} reports were read")));
    } else if reports.is_empty() {
        reports.push(Err(anyhow!("{}. {HOW_TO_SAVE}", why_no_report(text))));
    }
    reports
}

fn why_no_report(text: &str) -> String {
    if text.trim().is_empty() {
        return "it is empty".into();
    }
    if text.starts_with("# hermes-browser") {
        return "it is a Markdown ticket without its JSON part".into();
    }
    match serde_json::from_str::<Value>(text) {
        Ok(_) => "it is JSON, but not a report of hermes-browser".into(),
        Err(error) if error.is_eof() => format!("it is cut short at line {}", error.line()),
        Err(error) => format!("line {} is not JSON, and no report follows", error.line()),
    }
}
