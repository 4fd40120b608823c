//! Hermes's errors often say what to do. These words come first, with the settings that they name.

use crate::facts::Setup;
use crate::report::{Evidence, Finding, Scope, recognise};

const NOISE: [&str; 5] =
    ["dbus/", "cpufreq", "Hint: try --args", "(also tried parsing stderr)", "Chrome stderr"];

/// An error without the lines that Chromium and the helper print whatever is wrong.
pub fn denoise(error: &str) -> String {
    let is_telling = |line: &&str| !line.is_empty() && !NOISE.iter().any(|noise| line.contains(noise));
    error.lines().map(str::trim).filter(is_telling).collect::<Vec<_>>().join("\n")
}

/// The sentences of the error's first line. Later lines are the browser's log.
fn sentences(error: &str) -> Vec<String> {
    // Hermes ends every failure of a local browser with this advice, whatever the cause.
    let stock_advice_pattern = regex!(r"Run `\w+ tools` . Browser Automation.*");
    let said = denoise(error);
    let line = stock_advice_pattern.replace(said.lines().next().unwrap_or_default(), "");
    let parts =
        line.split(". ").map(|part| part.trim().trim_end_matches('.')).filter(|part| !part.is_empty());
    parts.map(|part| format!("{part}.")).collect()
}

/// The line of a browser's log that says why it ended: one with a known cause, or else its last complaint.
pub fn browser_error(log: &str) -> Option<String> {
    let said = denoise(log);
    if said.contains("DevTools listening") {
        return None;
    }
    let line = said.lines().find(|line| recognise(line).is_some()).or_else(|| said.lines().next_back())?;
    Some(regex!(r"^\[[^\]]*\] *").replace(line, "").into_owned())
}

/// What the error says, as a sentence of the doctor's.
pub fn quote(error: &str) -> String {
    format!("Hermes says: {}", sentences(error).join(" "))
}

/// The sentences that tell the user to do something, unless they would weaken the host or the sandbox.
pub fn advice(error: &str) -> Option<String> {
    let command_pattern = regex!(
        "(?i)(?:^|[:;—] |, or )(?:please |fully |first )?(?:add|change|check|clear|close|delete|disable|enable|fix|\
         free|install|log in|make sure|pull|quit|reinstall|remove|restart|run|set|sign in|start|stop|switch|try|turn|\
         unset|update|use) "
    );
    let weakening_pattern =
        regex!("(?i)sysctl|apparmor|selinux|setenforce|--privileged|seccomp|-sandbox|777");
    // Such a step needs proof, which an error's text is not.
    let unproven_pattern = regex!(r"(?i)\b(?:chmod|chown|p?kill(?:all)?|rm)\b|SingletonLock");
    let mut found = sentences(error);
    found.retain(|sentence| command_pattern.is_match(sentence) && !weakening_pattern.is_match(sentence));
    found.retain(|sentence| !unproven_pattern.is_match(sentence));
    (!found.is_empty()).then(|| found.join(" "))
}

impl Finding {
    /// Puts the error's own advice before the remedy, and cites each setting that it names.
    pub fn with_advice_from_error(self, error: &str, setup: &Setup) -> Self {
        let named = named_settings(&sentences(error).join(" "), setup);
        let scope = if named.is_empty() { Scope::Diagnosis } else { Scope::Config };
        let finding = named.into_iter().fold(self, |finding, (name, evidence)| {
            if finding.cited.contains(&name) {
                finding
            } else {
                finding.citing(&name).with_evidence([evidence])
            }
        });
        let Some(advice) = advice(error) else { return finding };
        let advice = format!("Hermes says: {advice}");
        if finding.remedy.as_ref().is_some_and(|remedy| !remedy.actions.is_empty()) {
            return finding.map_remedy(|own| format!("{advice} Otherwise: {own}"));
        }
        finding.remedy(scope, advice)
    }
}

/// Config keys, whether they are set or not, and variables that are set. A variable may hold a key.
fn named_settings(text: &str, setup: &Setup) -> Vec<(String, Evidence)> {
    let name_pattern = regex!(r"\b(?:[a-z_]+(?:\.[a-z_]+)+|[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+)\b");
    let settings = &setup.settings;
    let mut sections = settings.keys(&[]);
    sections.extend(setup.answers.iter().flat_map(|answers| answers.sections.clone()));
    let describe = |name: &str| {
        let path: Vec<_> = name.split('.').collect();
        if let Some(variable) = settings.variable(name) {
            return Some(Evidence::new(variable.source, format!("{name} is set here")));
        }
        if let Some(key) = settings.key(&path) {
            return Some(Evidence::from(&key));
        }
        let is_key = path.len() > 1 && sections.iter().any(|section| section == path[0]);
        is_key.then(|| Evidence::new("config.yaml", format!("{name} is not set")))
    };
    name_pattern
        .find_iter(text)
        .filter_map(|name| Some((name.as_str().to_owned(), describe(name.as_str())?)))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_sentences_that_say_what_to_do_are_advice() {
        let locked = "The profile is locked. Fully quit your browser and retry.\nSet nothing in a log.";
        assert_eq!(advice(locked).unwrap(), "Fully quit your browser and retry.");
        assert_eq!(
            advice("It is not installed: run `hermes pm install x`.").unwrap(),
            "It is not installed: run `hermes pm install x`."
        );
        assert_eq!(advice("The browser was set to run late."), None);
    }

    #[test]
    fn stock_advice_and_advice_that_weakens_the_host_are_dropped() {
        assert_eq!(advice("It died. Run `hermes tools` → Browser Automation to (re)install Chromium."), None);
        assert_eq!(advice("No sandbox. Run sysctl kernel.x=0. Add --no-sandbox."), None);
    }
}
