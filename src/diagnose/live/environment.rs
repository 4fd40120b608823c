//! A process that differs from the caller's shell: in its variables, its restrictions or its profile.

use super::check::ProcessCheck;
use crate::diagnose::finding::list;
use crate::facts::{Env, Program, Role, Setting, affects_browsing, differing_variables};
use crate::report::{BUILTIN, Class, Code, Evidence, Finding, LinkId, Remedy, Scope, Status};

/// The variables that could explain a difference, as the shell and the process have them.
pub(super) fn differences(check: &ProcessCheck<'_>) -> Vec<Evidence> {
    let (shell, own) = (&check.context.facts.subject().setup, check.context.setup);
    let other_install =
        own.install.iter().filter(|install| shell.install.iter().any(|other| !install.is_same(other)));
    let installs = other_install
        .map(|install| Evidence::new("install", format!("the process runs {}", install.python.display())));
    compare(&own.settings.env, &shell.settings.env, "this shell").into_iter().chain(installs).collect()
}

fn compare(process: &Env, other: &Env, other_name: &str) -> Vec<Evidence> {
    let only_in = |a: &Env, b: &Env| {
        list(a.path().iter().filter(|folder| !b.path().contains(folder)).map(|folder| folder.display()))
    };
    let describe = |name: String| {
        let shown = |env: &Env| match env.raw(&name) {
            None => "not set".to_owned(),
            Some(_) if name.ends_with("_KEY") => "set".into(),
            Some(value) => format!("`{value}`"),
        };
        let folders = [("lacks", only_in(other, process)), ("also has", only_in(process, other))];
        let folders: Vec<_> = folders
            .iter()
            .filter(|(_, listed)| name == "PATH" && !listed.is_empty())
            .map(|(verb, listed)| format!("{verb} {listed}"))
            .collect();
        let detail = if folders.is_empty() {
            format!("{} in the process, and {} in {other_name}", shown(process), shown(other))
        } else {
            format!("the process's PATH {}", folders.join(", and "))
        };
        Evidence::new(name, detail)
    };
    differing_variables(process, other)
        .into_iter()
        .filter(|name| affects_browsing(name))
        .map(describe)
        .collect()
}

/// A fault that a fresh process would have in this process's place, and that the shell has not.
pub(super) fn own_fault(check: &ProcessCheck<'_>, fault: &Finding, shown: &[Finding]) -> Finding {
    let (who, pid, process) = (check.title(), check.process.pid(), check.process);
    let setup = check.context.setup;
    let is_restricted = fault.code == Code::LaunchServiceHardening
        || fault.remedy.as_ref().is_some_and(|remedy| remedy.scope == Scope::Service);
    let is_explained = setup.culprits().is_some() && !fault.cited.is_empty();
    let finding = if !check.context.is_target_profile() {
        Code::GatewayProfileBroken
            .fail(format!("{who} cannot browse. {}", fault.summary))
            .brief(format!("profile {} cannot browse", process.home.profile))
    } else if is_restricted {
        Code::GatewayRestricted
            .fail(format!("{who} cannot browse under its restrictions. {}", fault.summary))
            .brief(format!("pid {pid} is too restricted to browse"))
    } else {
        // What the search has found needs no list of differences beside it.
        let differences = if is_explained { Vec::new() } else { differences(check) };
        let differing = differences.iter().map(|evidence| &evidence.source);
        let names = if is_explained { list(&fault.cited) } else { list(differing) };
        let names = if names.is_empty() { "environment".into() } else { names };
        let shared = (setup.home.path != setup.launch_home.path).then(|| {
            Evidence::new(
                setup.launch_home.dotenv().display(),
                "a process that serves several profiles exports only this .env",
            )
        });
        Code::GatewayDifferentEnvironment
            .fail(format!(
                "{who} has a different {names}, so a restart alone will not help. Its own fault is this: {}",
                fault.summary
            ))
            .brief(format!("pid {pid} has a different {names}"))
            .with_evidence(differences)
            .with_evidence(shared)
    };
    let like_the_shell = match (is_explained, shown.iter().any(Finding::fails)) {
        (true, _) => None,
        (false, true) => copy_program_from_shell(check, fault),
        (false, false) => copy_route_from_shell(check).or_else(|| copy_program_from_shell(check, fault)),
    };
    let remedy = like_the_shell.or_else(|| fault.remedy.clone()).or(finding.remedy.clone());
    let finding = Finding {
        remedy,
        basis: fault.basis,
        route: fault.route.clone(),
        subject: fault.subject.clone(),
        ..finding.with_evidence(fault.evidence.clone())
    };
    if process.role == Role::Gateway {
        return finding.with_actions([check.context.planner.restart()]);
    }
    finding
        .map_remedy(|summary| format!("{summary} Then quit the {} and start it again.", process.role.name()))
}

/// The user chose a route that the process cannot see. To repair the route that it falls back on is no cure.
fn copy_route_from_shell(check: &ProcessCheck<'_>) -> Option<Remedy> {
    let (shell, own, planner) =
        (&check.context.facts.subject().setup, check.context.setup, check.context.planner);
    let is_unseen =
        |setting: &Setting| !setting.source.has_keys() && own.settings.env.get(&setting.name).is_none();
    if !check.context.is_target_profile() {
        return None;
    }
    let chosen = shell.route.chosen_by.as_ref()?;
    // The variables of one route start with the same word, as BROWSERBASE_API_KEY and BROWSERBASE_PROJECT_ID do.
    let chooser = if chosen.source.has_keys() {
        chosen.value.to_uppercase().replace('-', "_")
    } else {
        chosen.name.clone()
    };
    let family = chooser.trim_end_matches("_API_KEY").trim_end_matches("_URL");
    let names = shell
        .settings
        .env
        .texts()
        .map(|(name, _)| name)
        .filter(|name| name.starts_with(family) && affects_browsing(name));
    let unseen = names.filter_map(|name| shell.settings.variable(name)).filter(is_unseen);
    let actions: Vec<_> =
        unseen.map(|setting| planner.set_variable(&setting.name, &setting.value, Class::Unsafe)).collect();
    let summary =
        format!("Put the settings for {} in .env, which every Hermes process reads.", shell.route.name());
    (!actions.is_empty()).then(|| Remedy { actions, ..Remedy::new(Scope::Config, summary) })
}

/// What the shell finds need not be installed again. The process only has to be told where it is.
fn copy_program_from_shell(check: &ProcessCheck<'_>, fault: &Finding) -> Option<Remedy> {
    let (shell, own, planner) =
        (&check.context.facts.subject().setup, check.context.setup, check.context.planner);
    match (fault.code.link()?, &shell.helper.chosen) {
        (LinkId::Browser, _)
            if own.route.backend == shell.route.backend && fault.code != Code::BrowserMissingLibrary =>
        {
            let browser = shell.browser.launched.as_ref().filter(|browser| !browser.is_broken())?;
            let remedy =
                Remedy::new(Scope::Config, "Put the setting in .env, which every Hermes process reads.");
            Some(Remedy { actions: vec![planner.name_browser(&browser.path)], ..remedy })
        }
        (LinkId::Helper, Some(program @ Program::Installed(helper)))
            if fault.route == BUILTIN && program.works() =>
        {
            let remedy = Remedy::new(
                Scope::File,
                "Link agent-browser into a folder that Hermes searches whatever its PATH is.",
            );
            Some(Remedy {
                actions: planner.link_helper(&helper.path, shell.helper.node.as_deref())?,
                ..remedy
            })
        }
        _ => None,
    }
}

pub(super) fn old_variables(check: &ProcessCheck<'_>, fault: &Finding) -> Finding {
    let kept = check.memory.ok().and_then(|memory| memory.kept_for(&check.process.home));
    if kept.is_some_and(|kept| kept.connected.is_some()) {
        let finding = Code::GatewayStaleEnvironment
            .fail(format!(
                "{} still uses the browser that /browser connect gave it. {}",
                check.title(),
                fault.summary
            ))
            .brief(format!("pid {} is connected to a browser that does not work", check.process.pid()))
            .with_evidence(fault.evidence.clone());
        return check
            .fixed_by_restart(finding)
            .map_remedy(|restart| format!("{restart} Or send /browser disconnect in the chat."));
    }
    let memory = check.memory.into_iter().flat_map(|memory| &memory.variables);
    let (fresh, mut held) = (&check.context.setup.settings.env, check.context.setup.settings.env.clone());
    for (name, value) in memory.filter(|(name, _)| !["PATH", "TMPDIR"].contains(&name.as_str())) {
        match value {
            Some(value) => held.set(name, value),
            None => held.remove(name),
        }
    }
    let changes = compare(&held, fresh, "a fresh one");
    let names = Some(list(changes.iter().map(|change| &change.source)))
        .filter(|names| !names.is_empty())
        .unwrap_or_else(|| "variables".into());
    let finding = Code::GatewayStaleEnvironment
        .fail(format!(
            "{} still has its {names} from before .env was changed. With that: {}",
            check.title(),
            fault.summary
        ))
        .brief(format!("pid {} still has its old {names}", check.process.pid()));
    check.fixed_by_restart(finding.with_evidence(changes).with_evidence(fault.evidence.clone()))
}

pub(super) fn works_until_restart(check: &ProcessCheck<'_>, fault: &Finding) -> Finding {
    let summary = format!(
        "{} works with what it loaded when it started. After a restart it would fail: {}",
        check.title(),
        fault.summary
    );
    Finding {
        remedy: fault.remedy.clone(),
        ..Code::GatewayStaleEnvironment.warn(summary).with_evidence(fault.evidence.clone())
    }
}

/// The process works, but on another route than the shell, or with warnings of its own.
pub(super) fn harmless_differences(check: &ProcessCheck<'_>, shown: &[Finding]) -> Vec<Finding> {
    let (own, shell) = (check.context.setup.route.name(), check.context.facts.subject().setup.route.name());
    let other_route = (own != shell && check.serves_subject()).then(|| {
        Code::GatewayDifferentEnvironment
            .warn(format!("{} uses {own}, but this shell uses {shell}.", check.title()))
            .with_evidence(differences(check))
    });
    let is_new = |finding: &&Finding| {
        let is_about_launch = finding.code.link() == Some(LinkId::Launch);
        finding.status == Status::Warn
            && is_about_launch
            && !shown.iter().any(|known| known.code == finding.code)
    };
    let warnings = check.fresh.iter().filter(is_new).map(|warning| {
        let finding = Code::GatewayRestricted.warn(format!(
            "{} has a warning of its own. {}",
            check.title(),
            warning.summary
        ));
        Finding {
            remedy: warning.remedy.clone(),
            basis: warning.basis,
            ..finding.with_evidence(warning.evidence.clone())
        }
    });
    other_route.into_iter().chain(warnings).collect()
}
