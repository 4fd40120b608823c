//! The enabled jobs in `cron/jobs.json` that use a model.

use serde_json::Value;

use crate::facts::{Home, Job};
use crate::sys::files;

pub fn read(home: &Home) -> Vec<Job> {
    let file: Value = files::json(home.path.join("cron/jobs.json")).unwrap_or_default();
    match file.get("jobs").unwrap_or(&file) {
        Value::Array(entries) => entries.iter().filter_map(job).collect(),
        Value::Object(by_id) => by_id.values().filter_map(job).collect(),
        _ => Vec::new(),
    }
}

fn job(entry: &Value) -> Option<Job> {
    let text = |key: &str| entry[key].as_str().unwrap_or_default().trim();
    let is_idle = entry["enabled"] == false || ["paused", "completed"].contains(&text("state"));
    if !entry.is_object() || is_idle || entry["no_agent"] == true {
        return None;
    }

    let (name, prompt) = (text("name"), text("prompt"));
    let toolsets: Option<Vec<String>> = serde_json::from_value(entry["enabled_toolsets"].clone()).ok();
    let names_toolset = toolsets.iter().flatten().any(|toolset| toolset.to_lowercase().starts_with("brows"));
    Some(Job {
        label: if prompt.starts_with(name) { text("id") } else { name }.to_owned(),
        asks_for_browser: names_toolset || regex!(r"\bbrowser_(?:navigate|exec)\b").is_match(prompt),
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
    fn a_job_that_never_calls_a_model_is_left_out() {
        for entry in
            [json!({"enabled": false}), json!({"state": "paused"}), json!({"no_agent": true}), json!(7)]
        {
            assert_eq!(job(&entry), None);
        }
    }
}
