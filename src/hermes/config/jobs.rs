//! The jobs in `cron/jobs.json`.

use std::io::ErrorKind;

use regex::Captures;
use serde_json::Value;

use crate::facts::{Home, Job};
use crate::sys::files;

/// The enabled jobs that use a model. The error says why the file could not be read.
pub fn read(home: &Home) -> Result<Vec<Job>, String> {
    with_model(&entries(home)?)
}

/// Every job, as Hermes has stored it.
pub fn entries(home: &Home) -> Result<Vec<Value>, String> {
    let path = home.path.join("cron/jobs.json");
    match files::read(&path) {
        Ok(bytes) => parse(str::from_utf8(&bytes).map_err(|_| "it is not saved as UTF-8")?),
        Err(error) if error.kind() == ErrorKind::NotFound && !files::present(&path) => Ok(Vec::new()),
        Err(error) => Err(error.to_string()),
    }
}

pub fn is_idle(entry: &Value) -> bool {
    entry["enabled"] == false || entry["state"] == "paused" || entry["state"] == "completed"
}

fn parse(text: &str) -> Result<Vec<Value>, String> {
    // Hermes allows a byte order mark, and a line break that was typed into a text.
    let without_controls = |text: &Captures<'_>| text[0].replace(|c: char| c.is_ascii_control(), " ");
    let text =
        regex!(r#""(?:[^"\\]|\\.)*""#).replace_all(text.trim_start_matches('\u{feff}'), without_controls);
    let file: Value = serde_json::from_str(&text).map_err(|error| error.to_string())?;
    match file.get("jobs").unwrap_or(&file) {
        Value::Array(entries) => Ok(entries.clone()),
        Value::Object(by_id) => Ok(by_id.values().cloned().collect()),
        _ => Err("it holds no list of jobs".into()),
    }
}

fn with_model(entries: &[Value]) -> Result<Vec<Job>, String> {
    let has_odd_toolsets = |entry: &Value| match &entry["enabled_toolsets"] {
        Value::Array(names) => !names.iter().all(Value::is_string),
        other => !other.is_null(),
    };
    if entries.iter().any(|entry| job(entry).is_some() && has_odd_toolsets(entry)) {
        return Err("the enabled_toolsets of a job are not a list of names".into());
    }
    Ok(entries.iter().filter_map(job).collect())
}

fn job(entry: &Value) -> Option<Job> {
    let text = |key: &str| entry[key].as_str().unwrap_or_default().trim();
    if !entry.is_object() || is_idle(entry) || entry["no_agent"] == true {
        return None;
    }

    let (name, prompt) = (text("name"), text("prompt"));
    let toolsets: Option<Vec<String>> = serde_json::from_value(entry["enabled_toolsets"].clone()).ok();
    let names_toolset = toolsets.iter().flatten().any(|toolset| toolset.to_lowercase().starts_with("brows"));
    Some(Job {
        label: if prompt.starts_with(name) { text("id") } else { name }.to_owned(),
        asks_for_browser: names_toolset || regex!(r"\bbrowser_(?:navigate|exec)\b").is_match(prompt),
        names_page: regex!(r"(?i)\bhttps?://\w|\bwww\.\w").is_match(prompt) && text("script").is_empty(),
        toolsets,
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_name_that_is_the_start_of_the_prompt_gives_way_to_the_id() {
        let label =
            |name| job(&json!({"id": "a1", "name": name, "prompt": "Check my test results"})).unwrap().label;
        assert_eq!([label("prices"), label("Check my test"), label("")], ["prices", "a1", "a1"]);
    }

    #[test]
    fn a_file_is_read_as_hermes_reads_it_or_not_at_all() {
        let parse = |text: &str| with_model(&parse(text)?);
        let sound = r#"{"jobs": [{"id": "a1", "prompt": "Use \"it\"", "enabled_toolsets": ["file"]}]}"#;
        assert_eq!(parse(sound).unwrap().len(), 1);
        assert_eq!(parse(&format!("\u{feff}{}", sound.replace("Use ", "Use\n"))), parse(sound));
        for broken in [&sound.replace("}]", "},]"), &sound.replace(r#"["file"]"#, r#""file""#), "", "7"] {
            assert!(parse(broken).is_err(), "{broken}");
        }
    }

    #[test]
    fn a_job_that_never_calls_a_model_is_left_out() {
        for entry in
            [json!({"enabled": false}), json!({"state": "paused"}), json!({"no_agent": true}), json!(7)]
        {
            assert_eq!(job(&entry), None);
        }
    }
}
