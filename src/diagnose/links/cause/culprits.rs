//! The finding for a cause that the search has found.

use crate::diagnose::context::Context;
use crate::diagnose::finding::list;
use crate::diagnose::host::SANDBOX_COST;
use crate::diagnose::links::launch::proxy;
use crate::facts::{ARGS_VARIABLE, Goal, List, NO_DEV_SHM, Override, Program, Setting, Source};
use crate::remedy::culprits::is_guard;
use crate::report::{Code, Finding, Scope, Subject};

/// Whether the finding says that something failed, and not why.
pub(super) fn is_vague(finding: &Finding) -> bool {
    let vague = [
        Code::BackendHermesUnasked,
        Code::BackendToolsWithheld,
        Code::HelperMcpFailed,
        Code::LaunchBlockedByHook,
        Code::LaunchFailed,
        Code::LaunchNotTried,
        Code::LaunchTimedOut,
    ];
    vague.contains(&finding.code)
}

/// `failure` is what was known before the search.
pub(super) fn finding(context: Context<'_>, goal: &Goal, changes: &[Override], failure: &Finding) -> Finding {
    let names = names(context, changes);
    let finding = match changes {
        [Override::Exempt(exemption)] => return proxy::in_the_way(context, exemption),
        [Override::Remove(directive)] if directive.source.is_restriction() => {
            return restricted(context, directive);
        }
        [Override::RemoveItem(setting, switch)] if is_split_at_comma(setting, switch) => split_switch(switch),
        [Override::Remove(setting) | Override::Blank(setting)]
            if is_split_at_comma(setting, &setting.value) =>
        {
            split_switch(&setting.value)
        }
        _ => code(goal, changes, failure).fail(format!("{} because of {names}.", what_fails(goal))),
    };
    let finding = changes.iter().fold(finding, cite).brief(format!("stopped by {names}"));
    let finding = with_steps(context, finding, changes);
    Finding { subject: Subject { server: failure.subject.server.clone(), ..finding.subject }, ..finding }
}

/// A finding that the search agrees with. One that had no step to take gains the search's, as a second choice.
pub(super) fn confirmed(context: Context<'_>, finding: Finding, changes: &[Override]) -> Finding {
    if finding.remedy.as_ref().is_some_and(|remedy| !remedy.actions.is_empty()) {
        return finding;
    }
    if is_vague(&finding) {
        let summary = format!("{} The cause is {}.", finding.summary, names(context, changes));
        return with_steps(context, Finding { summary, ..finding }, changes);
    }
    let steps = steps(context, changes);
    finding.map_remedy(|own| format!("{own} Or else: {steps}")).with_actions(context.planner.make(changes))
}

fn code(goal: &Goal, changes: &[Override], failure: &Finding) -> Code {
    match goal {
        Goal::Step(_) => Code::LaunchWorkflowDrill,
        _ if [Code::LaunchBlockedByHook, Code::HelperMcpFailed].contains(&failure.code) => failure.code,
        _ if changes.iter().all(|change| matches!(change, Override::Hide(_))) => Code::LaunchPathUnusable,
        _ if changes.iter().all(|change| matches!(change, Override::Browser(_))) => Code::BrowserCannotRun,
        _ => Code::LaunchBadSetting,
    }
}

fn what_fails(goal: &Goal) -> String {
    match goal {
        Goal::Page => "The page does not load".into(),
        Goal::Server(name) => format!("The MCP server {name} loads no page"),
        Goal::Tools => "Hermes offers no browser tool".into(),
        Goal::Step(step) => format!("The step \"{step}\" fails"),
    }
}

/// `A`, or `A and B`.
pub(super) fn names(context: Context<'_>, changes: &[Override]) -> String {
    changes.iter().map(|change| name(context, change)).collect::<Vec<_>>().join(" and ")
}

/// What is at fault if this change mends the launch.
pub(super) fn name(context: Context<'_>, change: &Override) -> String {
    let setup = context.setup;
    match change {
        Override::Remove(setting) | Override::Blank(setting) => match only_switch(setting) {
            Some(switch) => format!("{switch} in {}", setting.name),
            None => setting.name.clone(),
        },
        Override::RemoveItem(setting, item) => format!("{} in {}", without_value(item), setting.name),
        Override::SetVariable { name, .. } => name.clone(),
        Override::Exempt(exemption) => exemption.proxy.name.clone(),
        Override::AddSwitch(NO_DEV_SHM) => "/dev/shm".into(),
        Override::AddSwitch(_) => "Chromium's sandbox".into(),
        Override::Hide(path) => path.display().to_string(),
        Override::Browser(_) => {
            format!(
                "the browser {}",
                list(setup.browser.launched.iter().map(|browser| browser.path.display()))
            )
        }
        Override::Helper(_) => {
            format!("the helper {}", list(setup.helper.chosen.iter().flat_map(Program::command)))
        }
        Override::ScratchProfile | Override::Files(_) => "the settings".into(),
    }
}

/// The switch that a setting consists of, if it is just one.
fn only_switch(setting: &Setting) -> Option<&str> {
    let is_one = List::in_text(&setting.name, &setting.value).items().len() == 1;
    (is_one && setting.can_be_shown() && setting.value.starts_with("--"))
        .then(|| without_value(&setting.value))
}

/// The value of a switch may be a password.
fn without_value(item: &str) -> &str {
    match item.split_once(['=', ',', ' ']) {
        Some((switch, _)) if item.starts_with('-') => switch,
        _ => item,
    }
}

/// What the experiment showed.
pub(super) fn proof(context: Context<'_>, changes: &[Override]) -> String {
    let describe = |change: &Override| match change {
        Override::SetVariable { name, .. } => format!("with the {name} of the Hermes that works"),
        Override::Exempt(exemption) => format!("with {} in NO_PROXY", exemption.hosts),
        Override::AddSwitch(switch) => format!("with {switch}"),
        Override::Browser(path) | Override::Helper(path) => format!("with {}", path.display()),
        _ => format!("without {}", name(context, change)),
    };
    let how: Vec<_> = changes.iter().map(describe).collect();
    format!("it fails each time as it is, and works each time {}", how.join(" and "))
}

/// Any variable can be a culprit, so a value is shown only if it is known to be no secret.
fn cite(finding: Finding, change: &Override) -> Finding {
    match (change, change.setting()) {
        (_, Some(setting)) if setting.can_be_shown() => finding.settings([setting]),
        (_, Some(Setting { name, source, .. })) => {
            finding.citing(name).evidence(source, format!("{name} is set here"))
        }
        (Override::SetVariable { name, .. }, None) => finding.citing(name),
        _ => finding,
    }
}

fn with_steps(context: Context<'_>, finding: Finding, changes: &[Override]) -> Finding {
    let scope = if changes.iter().all(|change| matches!(change, Override::Hide(_))) {
        Scope::File
    } else {
        Scope::Config
    };
    finding.remedy(scope, steps(context, changes)).with_actions(context.planner.make(changes))
}

fn steps(context: Context<'_>, changes: &[Override]) -> String {
    let mut steps: Vec<_> = changes.iter().map(|change| step(context, change)).collect();
    if changes.iter().any(is_guard) {
        steps.push("It may be there to protect you, so only you can decide to take it out.".into());
    }
    steps.join(" ")
}

fn step(context: Context<'_>, change: &Override) -> String {
    let name = name(context, change);
    match change {
        Override::Remove(setting) | Override::Blank(setting) if context.setup.is_route_setting(setting) => {
            format!("Correct {name} ({}), or remove it so that Hermes chooses by itself.", setting.source)
        }
        Override::Remove(setting) | Override::Blank(setting) => {
            format!("Correct or remove {name} ({}).", setting.source)
        }
        Override::RemoveItem(setting, item) => {
            format!("Take {} out of {} ({}).", without_value(item), setting.name, setting.source)
        }
        Override::SetVariable { .. } => format!("Give it the same {name} as the Hermes that works."),
        Override::Exempt(exemption) => format!("Add {} to NO_PROXY.", exemption.hosts),
        Override::AddSwitch(NO_DEV_SHM) => {
            format!("Make /dev/shm writable and large enough, or give the browser {NO_DEV_SHM}.")
        }
        Override::AddSwitch(switch) => {
            format!("Run this one browser with {switch}. {SANDBOX_COST}")
        }
        Override::Hide(path) if *path == context.instance.account.home => {
            format!("Check that {} can write in {name}.", context.instance.account.name)
        }
        Override::Hide(_) => format!("Check the owner and the contents of {name}, or give it another name."),
        Override::Browser(other) => format!("Use the browser {}, which works.", other.display()),
        Override::Helper(other) => {
            format!("Update {name}, or remove it so that Hermes uses {}.", other.display())
        }
        Override::ScratchProfile | Override::Files(_) => String::new(),
    }
}

fn is_split_at_comma(setting: &Setting, switch: &str) -> bool {
    let is_for_helper = setting.name == ARGS_VARIABLE || matches!(setting.source, Source::HelperConfig(_));
    is_for_helper && switch.starts_with("--") && switch.split(',').any(|piece| !piece.trim().starts_with('-'))
}

fn split_switch(switch: &str) -> Finding {
    Code::LaunchBadSetting.fail(format!(
        "agent-browser splits {ARGS_VARIABLE} at every comma, so the comma in the value of {} stops the browser.",
        without_value(switch)
    ))
}

fn restricted(context: Context<'_>, directive: &Setting) -> Finding {
    let name = &directive.name;
    let (remedy, action) = if name == "RestrictNamespaces" {
        // A second line adds to the first.
        let line = "RestrictNamespaces=user pid net";
        (
            format!("Allow only the namespaces that Chromium's sandbox needs, with {line}."),
            context.planner.drop_in(line.into()),
        )
    } else {
        (format!("Take {name}= off the service, or raise it."), context.planner.remove(directive))
    };
    Code::LaunchServiceHardening
        .fail(format!("{name}= stops the browser from starting."))
        .brief(format!("{name}= stops the browser"))
        .settings([directive])
        .remedy(Scope::Service, remedy)
        .with_actions(action)
}
