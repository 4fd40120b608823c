//! A process whose environment is not the caller's, which no restart cures.

use std::path::PathBuf;

use super::{ProcessCheck, title};
use crate::diagnose::Context;
use crate::diagnose::finding::list;
use crate::facts::{Program, Role, Setup, bears_on_browsing, differences};
use crate::redact::is_secret_name;
use crate::report::{Code, Evidence, Finding, LinkId, Scope};

/// The variables that could explain a difference, as the caller and the process have them.
pub(super) fn differing(context: &Context<'_>, own: &Setup) -> Vec<Evidence> {
    let (shell, process) = (&context.setup.settings.env, &own.settings.env);
    let describe = |name: String| {
        let shown = |value: Option<&str>| {
            value.map_or("unset".into(), |value| {
                if is_secret_name(&name) { "set".into() } else { format!("`{value}`") }
            })
        };
        let lacking: Vec<_> = shell
            .path()
            .into_iter()
            .filter(|folder| name == "PATH" && !process.path().contains(folder))
            .collect();
        let detail = match &lacking[..] {
            [] => format!(
                "{} in the process, {} in this shell",
                shown(process.raw(&name)),
                shown(shell.raw(&name))
            ),
            folders => {
                format!("the process's PATH lacks {}", list(folders.iter().map(|folder| folder.display())))
            }
        };
        Evidence::new(name, detail)
    };
    let python = |setup: &Setup| setup.install.as_ref().ok().map(|install| install.python.clone());
    let other_install =
        python(own).filter(|_| own.install.iter().zip(&context.setup.install).any(|(a, b)| !a.is_same(b)));
    let install = other_install
        .map(|python| Evidence::new("install", format!("the process runs {}", python.display())));
    differences(shell, process)
        .into_iter()
        .filter(|name| bears_on_browsing(name))
        .map(describe)
        .chain(install)
        .collect()
}

pub(super) fn different(context: &Context<'_>, check: &ProcessCheck<'_>, cause: &Finding) -> Finding {
    let (live, advice) = (check.live, &context.advice);
    let differences = differing(context, check.setup);
    let names = if differences.is_empty() {
        "environment".to_owned()
    } else {
        list(differences.iter().map(|evidence| &evidence.source))
    };
    let summary = format!(
        "{} has a different {names}, so a restart alone will not help. As it sees things: {}",
        title(live),
        cause.summary
    );
    let finding = (Code::GatewayDifferentEnvironment
        .fail(summary)
        .brief(format!("pid {} has a different {names}", live.process.pid)))
    .with_evidence(differences)
    .with_evidence(cause.evidence.clone());

    let (shell, has_same_route) = (context.setup, check.setup.route.backend == context.setup.route.backend);
    let mend = match (cause.code.link(), &shell.browser.launched, &shell.helper.winner) {
        (Some(LinkId::Browser), Some(browser), _)
            if has_same_route && cause.code != Code::BrowserMissingLibrary =>
        {
            vec![advice.name_browser(&browser.path)]
        }
        (Some(LinkId::Helper), _, Some(Program::Installed(helper))) => {
            let folders = [Some(helper.path.clone()), shell.helper.node.clone()]
                .into_iter()
                .flatten()
                .filter_map(|program| program.parent().map(PathBuf::from));
            let mut path: Vec<_> =
                folders.filter(|folder| !check.setup.settings.env.path().contains(folder)).collect();
            path.dedup();
            path.extend(check.setup.settings.env.path());
            std::env::join_paths(path).map(|path| advice.set_variable("PATH", path)).into_iter().collect()
        }
        _ => Vec::new(),
    };
    let finding = if mend.is_empty() {
        finding
    } else {
        finding
            .remedy(Scope::Config, "Put the setting in .env, which every Hermes process reads, and restart.")
            .with_commands(mend)
    };
    finding.with_commands((live.role == Role::Gateway).then(|| advice.restart_gateway(&live.profile)))
}

/// Both work, but not on the same browser.
pub(super) fn other_route(context: &Context<'_>, check: &ProcessCheck<'_>) -> Option<Finding> {
    let (own, fresh) = (&check.setup.route, &context.setup.route);
    let summary = format!(
        "{} uses {}, and this shell {}.",
        title(check.live),
        own.backend.name(),
        fresh.backend.name()
    );
    (own.backend.name() != fresh.backend.name()).then(|| {
        Code::GatewayDifferentEnvironment.warn(summary).with_evidence(differing(context, check.setup))
    })
}
