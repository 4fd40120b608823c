//! Settings that fail without a word: files that do not parse, and keys that do not count.

use crate::catalog::Code;
use crate::hermes::settings::{Layer, Problem};
use crate::hermes::yaml::Duplicate;
use crate::host::files;
use crate::links::Case;
use crate::links::finding::{list, nearest};
use crate::report::{Evidence, Finding, LinkId, Scope, Status};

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

pub(super) fn judge(case: &Case<'_>) -> Vec<Finding> {
    let settings = &case.chain.settings;
    let parses = case.chain.answers.as_ref().ok().and_then(|answers| answers.config_parses);
    let mut findings: Vec<_> =
        settings.own.problems.iter().map(|problem| unusable(case, problem, parses)).collect();
    findings.extend(settings.managed.problems.iter().map(|problem| unusable(case, problem, None)));
    if parses == Some(false) && findings.is_empty() {
        // From 0.22 on, a duplicate key makes the whole file invalid.
        let duplicates =
            settings.own.config.duplicates.iter().map(|duplicate| twice(&settings.own, duplicate));
        findings.push(invalid().evidence("config.yaml", "Hermes's own parser refuses it").all(duplicates));
    } else {
        findings.extend([&settings.own, &settings.managed].into_iter().filter_map(duplicates));
    }
    findings.extend(skipped_lines(&settings.own));
    findings.extend(ignored_keys(case));
    findings.extend(bad_values(case));
    findings.extend(dialog_policy(case));
    findings
}

fn invalid() -> Finding {
    let finding = Code::BackendConfigInvalid
        .fail("config.yaml does not parse, so Hermes runs without the settings in it.");
    finding.brief("config.yaml does not parse")
}

fn unusable(case: &Case<'_>, problem: &Problem, hermes_parses: Option<bool>) -> Finding {
    let beyond = || Code::BackendConfigUnreadable.unknown("A settings file is beyond what the doctor reads.");
    let subject = &case.facts.subject;
    match problem {
        Problem::Unreadable { path, why } if subject.home_owner != Some(subject.account.uid) => {
            Code::BackendConfigUnreadable
                .unknown("This Hermes home is another user's, and the doctor may not read it.")
                .evidence(path.display(), why)
                .remedy(Scope::Diagnosis, "Run the doctor as that user, or with sudo.")
        }
        Problem::Unreadable { path, why } => Code::BackendConfigUnreadable
            .fail(format!("Hermes cannot read {}.", files::name(path)))
            .evidence(path.display(), why),
        Problem::Invalid { source, why } if hermes_parses == Some(true) => beyond().evidence(source, why),
        Problem::Invalid { source, why } => {
            invalid().inferred_if(hermes_parses.is_none()).evidence(source, why)
        }
        Problem::Unsupported { path, why } => beyond().evidence(path.display(), why),
    }
}

fn twice(layer: &Layer, duplicate: &Duplicate) -> Evidence {
    let detail =
        format!("duplicate key `{}`; the first is on line {}", duplicate.path, duplicate.discarded_line);
    Evidence::new(layer.config_line(duplicate.line), detail)
}

fn duplicates(layer: &Layer) -> Option<Finding> {
    let matters = |duplicate: &&Duplicate| {
        duplicate.differs && duplicate.path.split('.').next().is_some_and(|key| SECTIONS.contains(&key))
    };
    let found: Vec<_> = layer.config.duplicates.iter().filter(matters).collect();
    let key = &found.first()?.path;
    let finding = Code::BackendDuplicateKey
        .warn(format!("`{key}` is set twice in config.yaml, and the later one replaces the earlier."));
    Some(
        finding
            .brief(format!("`{key}` is set twice"))
            .all(found.iter().map(|duplicate| twice(layer, duplicate))),
    )
}

/// A duplicate is the likelier cause of a failure in the section that it replaced, so it leads.
pub(in crate::links) fn blame_duplicates(findings: &mut [Finding]) {
    let is_about_settings = |finding: &Finding| {
        finding.fails()
            && finding.code.link() <= Some(LinkId::Launch)
            && finding.evidence.iter().any(|e| e.source.contains("config.yaml"))
    };
    if findings.iter().any(is_about_settings) {
        let duplicates = findings.iter_mut().filter(|finding| finding.code == Code::BackendDuplicateKey);
        duplicates.for_each(|finding| finding.status = Status::Fail);
    }
}

fn skipped_lines(layer: &Layer) -> Option<Finding> {
    let lines = &layer.dotenv.bad_lines;
    let evidence =
        lines.iter().take(10).map(|line| Evidence::new(format!(".env:{line}"), "not of the form NAME=value"));
    (!lines.is_empty()).then(|| {
        Code::BackendEnvLineSkipped.warn("Hermes skips part of .env, which it cannot parse.").all(evidence)
    })
}

fn ignored_keys(case: &Case<'_>) -> Vec<Finding> {
    let ignored = case.chain.answers.iter().flat_map(|answers| &answers.ignored_keys);
    let finding = |key: &String| {
        let setting = case.chain.settings.browser(key)?;
        let finding = (Code::BackendIgnoredKey.warn(format!("This Hermes never reads {}.", setting.name)))
            .inferred()
            .evidence(
                &setting.source,
                format!("{} has no default, and no browser code asks for it", setting.name),
            );
        Some(match (key.as_str(), nearest(key, COMMON_KEYS)) {
            ("executable_path", _) => finding
                .remedy(Scope::Config, "Name the browser with AGENT_BROWSER_EXECUTABLE_PATH instead.")
                .run([case.advice.name_browser(&case.chain.settings.env.expand_home(&setting.value))]),
            (_, Some(meant)) => {
                finding.remedy(Scope::Config, format!("Rename it to browser.{meant}, if that was meant."))
            }
            _ => finding,
        })
    };
    ignored.filter_map(finding).collect()
}

fn bad_values(case: &Case<'_>) -> Vec<Finding> {
    let settings = &case.chain.settings;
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

fn dialog_policy(case: &Case<'_>) -> Option<Finding> {
    let setting =
        case.chain.settings.browser("dialog_policy").filter(|setting| setting.value == "auto_accept")?;
    let finding = Code::BackendDialogsAutoAccepted
        .warn("Every confirm and prompt on a page is accepted without the model seeing it.");
    Some(finding.settings([&setting]).run([case.advice.set_config("browser.dialog_policy", "must_respond")]))
}
