//! Settings that fail without any message: files that do not parse, and keys that do not count.

use crate::diagnose::context::Context;
use crate::diagnose::finding::list;
use crate::facts::{Depth, DuplicateKey, FileProblem, Settings, SettingsLayer, affects_browsing, file_name};
use crate::report::{Class, Code, Evidence, Finding, Scope, Status, nearest};

const LISTED: usize = 10;
const SECTIONS: [&str; 4] = ["browser", "platform_toolsets", "agent", "mcp_servers"];
const DIALOG_POLICIES: [&str; 3] = ["must_respond", "auto_dismiss", "auto_accept"];
const ENGINES: [&str; 3] = ["auto", "chrome", "lightpanda"];
const COMMON_KEYS: [&str; 7] = [
    "cloud_provider",
    "cdp_url",
    "engine",
    "headed",
    "command_timeout",
    "allow_private_urls",
    "dialog_policy",
];

pub(super) fn judge(context: Context<'_>) -> Vec<Finding> {
    let Settings { own, managed, .. } = &context.setup.settings;
    if let Some(store) = context.setup.settings.other_store() {
        let finding = Code::BackendConfigUnreadable
            .unknown("Hermes takes its settings from another store than config.yaml, and the doctor does not read that.")
            .brief("the settings are not in config.yaml")
            .settings([&store])
            .remedy(Scope::Diagnosis, "Ask the bot to open a page, or run `hermes doctor --live`.");
        return vec![finding];
    }
    let parses = context.setup.answers.as_ref().ok().and_then(|answers| answers.config_parses);
    let mut findings: Vec<_> =
        own.problems.iter().map(|problem| unusable(context, problem, parses)).collect();
    findings.extend(managed.problems.iter().map(|problem| unusable(context, problem, None)));
    if parses == Some(false) && findings.is_empty() {
        // From 0.22 on, a duplicate key makes the whole file invalid.
        let duplicates = own.config.duplicates.iter().map(|duplicate| set_twice(own, duplicate));
        findings.push(
            invalid().evidence("config.yaml", "Hermes's own parser refuses it").with_evidence(duplicates),
        );
    }
    findings.extend(skipped_lines(own));
    findings.extend(hidden_first_line(context));
    findings.extend(ignored_keys(context));
    findings.extend(bad_values(context));
    findings.extend(dialog_policy(context));
    findings
}

fn invalid() -> Finding {
    let finding = Code::BackendConfigInvalid
        .fail("config.yaml does not parse, so Hermes runs without the settings in it.");
    finding.brief("config.yaml does not parse")
}

fn unusable(context: Context<'_>, problem: &FileProblem, hermes_parses: Option<bool>) -> Finding {
    let target = &context.facts.target;
    match problem {
        FileProblem::Unreadable { path, why } if target.home_owner != Some(target.account.uid) => {
            Code::BackendConfigUnreadable
                .unknown("This Hermes home belongs to another user, and the doctor may not read it.")
                .evidence(path.display(), why)
                .remedy(Scope::Diagnosis, "Run the doctor as that user, or with sudo.")
        }
        FileProblem::Unreadable { path, why } => Code::BackendConfigUnreadable
            .fail(format!("Hermes cannot read {}.", file_name(path)))
            .evidence(path.display(), why),
        FileProblem::Invalid { source, why } if hermes_parses == Some(true) => Code::BackendConfigUnreadable
            .unknown("Hermes can read config.yaml, but the doctor cannot.")
            .evidence(source, why),
        FileProblem::Invalid { source, why } => {
            invalid().inferred_if(hermes_parses.is_none()).evidence(source, why)
        }
        FileProblem::NotText { variable } => Code::BackendConfigUnreadable
            .unknown(format!("The value of {variable} is not UTF-8, so the doctor cannot check this Hermes."))
            .brief(format!("{variable} is not UTF-8"))
            .citing(variable)
            .evidence("environment", format!("{variable} has a letter in another encoding, such as Latin-1"))
            .remedy(
                Scope::Config,
                format!("Write {variable} in UTF-8. If it names a folder, rename that or link to it."),
            ),
        FileProblem::TooLarge { path, why } => Code::BackendConfigUnreadable
            .unknown(format!("{} is too large to check ({why}).", file_name(path)))
            .evidence(path.display(), why),
    }
}

fn set_twice(layer: &SettingsLayer, duplicate: &DuplicateKey) -> Evidence {
    let detail =
        format!("duplicate key `{}`; the first is on line {}", duplicate.path, duplicate.discarded_line);
    Evidence::new(layer.config_line(duplicate.line), detail)
}

/// A duplicate key is the likely cause of a failure in the setting that it replaced, and of no other.
pub fn duplicates(context: Context<'_>, others: &[Finding]) -> Vec<Finding> {
    let Settings { own, managed, .. } = &context.setup.settings;
    let failing: Vec<_> =
        others.iter().filter(|other| other.fails()).flat_map(|other| &other.cited).collect();
    let matters = |duplicate: &&DuplicateKey| {
        duplicate.differs && duplicate.path.split('.').next().is_some_and(|key| SECTIONS.contains(&key))
    };
    let mut findings = Vec::new();
    for layer in [own, managed] {
        for duplicate in layer.config.duplicates.iter().filter(matters).take(LISTED) {
            let key = &duplicate.path;
            let is_cause = failing.iter().any(|name| *name == key || name.starts_with(&format!("{key}.")));
            let summary =
                format!("`{key}` is set twice in config.yaml, and the later one replaces the earlier.");
            let finding = Code::BackendDuplicateKey
                .with(if is_cause { Status::Fail } else { Status::Warn }, summary)
                .brief(format!("`{key}` is set twice"));
            findings.push(finding.citing(key).with_evidence([set_twice(layer, duplicate)]));
        }
    }
    findings
}

/// Some releases take a byte order mark for the start of the first variable's name.
fn hidden_first_line(context: Context<'_>) -> Option<Finding> {
    let settings = &context.setup.settings;
    let entry =
        settings.own.dotenv.entries.first().filter(|entry| settings.own.dotenv.has_bom && entry.line == 1)?;
    settings.env.raw(&format!("\u{feff}{}", entry.name))?;
    let name = &entry.name;
    let is_needed =
        affects_browsing(name) && !context.setup.launch.loaded() && context.setup.depth == Depth::Pages;
    // Setting the variable again moves it off the first line.
    let again = entry.value.as_ref().map(|value| context.planner.set_variable(name, value, Class::Safe));
    let finding = Code::BackendEnvLineSkipped
        .with(
            if is_needed { Status::Fail } else { Status::Warn },
            format!(".env starts with a byte order mark (BOM), which hides {name} from Hermes."),
        )
        .brief(format!("a BOM hides {name}"))
        .evidence(".env:1", format!("the mark becomes part of the name {name}"))
        .remedy(Scope::Config, "Move the variable off the first line, or save .env as UTF-8 without a BOM.");
    Some(finding.with_actions(again))
}

fn skipped_lines(layer: &SettingsLayer) -> Option<Finding> {
    let lines = &layer.dotenv.bad_lines;
    let evidence = lines
        .iter()
        .take(LISTED)
        .map(|line| Evidence::new(format!(".env:{line}"), "not of the form NAME=value"));
    (!lines.is_empty()).then(|| {
        Code::BackendEnvLineSkipped
            .warn("Hermes skips part of .env, which it cannot parse.")
            .with_evidence(evidence)
    })
}

fn ignored_keys(context: Context<'_>) -> Vec<Finding> {
    let ignored = context.setup.answers.iter().flat_map(|answers| &answers.ignored_keys);
    let finding = |key: &String| {
        let setting = context.setup.settings.browser(key)?;
        let finding = (Code::BackendIgnoredKey.warn(format!("This Hermes never reads {}.", setting.name)))
            .inferred()
            .citing(&setting.name)
            .evidence(
                &setting.source,
                format!("{} has no default, and no browser code asks for it", setting.name),
            );
        match nearest(key, COMMON_KEYS) {
            Some(meant) => Some(
                finding.remedy(Scope::Config, format!("Rename it to browser.{meant}, if that was meant.")),
            ),
            None => ignored_browser(context, finding, &setting.value),
        }
    };
    ignored.filter_map(finding).collect()
}

/// A key that names a browser does no harm if that one is used anyway. Only a sound browser is offered in its place.
fn ignored_browser(context: Context<'_>, finding: Finding, named: &str) -> Option<Finding> {
    let browser = &context.setup.browser;
    let path = context.setup.settings.env.expand_home(named);
    if browser.launched.as_ref().is_some_and(|launched| launched.path == path) {
        return None;
    }
    if !browser.spares.contains(&path) {
        return Some(finding);
    }
    let finding =
        finding.remedy(Scope::Config, "Name the browser with AGENT_BROWSER_EXECUTABLE_PATH instead.");
    Some(finding.with_actions([context.planner.name_browser(&path)]))
}

fn bad_values(context: Context<'_>) -> Vec<Finding> {
    let settings = &context.setup.settings;
    let choice = |key, choices: &[&str]| {
        let setting = settings
            .browser(key)
            .filter(|setting| !choices.contains(&setting.value.to_lowercase().as_str()))?;
        Some((setting, format!("one of {}", list(choices))))
    };
    let number = |key| {
        let setting = settings
            .browser(key)
            .filter(|setting| !setting.value.parse().is_ok_and(|seconds: f64| seconds > 0.0))?;
        Some((setting, "a positive number of seconds".to_owned()))
    };
    let checks = [
        choice("engine", &ENGINES),
        choice("dialog_policy", &DIALOG_POLICIES),
        number("dialog_timeout_s"),
        number("command_timeout"),
    ];
    // Releases that expand `${VAR}` here would see another value.
    let wrong = checks.into_iter().flatten().filter(|(setting, _)| !setting.value.contains("${"));
    let mut findings: Vec<_> = wrong
        .map(|(setting, expected)| {
            (Code::BackendBadValue
                .warn(format!("Hermes ignores the value of {} and uses its default.", setting.name)))
            .inferred()
            .settings([&setting])
            .remedy(Scope::Config, format!("Set {} to {expected}.", setting.name))
        })
        .collect();
    let misshapen =
        settings.node(&["browser"]).filter(|(node, _)| node.text().is_some() || !node.items().is_empty());
    findings.extend(misshapen.map(|(_, source)| {
        Code::BackendBadValue
            .warn("`browser` must hold keys, and Hermes ignores it as it is.")
            .evidence(source, "not a mapping")
    }));
    findings
}

fn dialog_policy(context: Context<'_>) -> Option<Finding> {
    let setting =
        context.setup.settings.browser("dialog_policy").filter(|setting| setting.value == "auto_accept")?;
    let finding = Code::BackendDialogsAutoAccepted
        .warn("Every confirm and prompt on a page is accepted, and the model never sees it.");
    Some(finding.settings([&setting]).with_actions([context.planner.set_browser_key(
        "dialog_policy",
        "must_respond",
        Class::Unsafe,
    )]))
}
