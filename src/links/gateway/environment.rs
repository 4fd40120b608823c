//! A process whose environment is not the caller's, which no restart cures.

use std::path::PathBuf;

use super::{Standing, title};
use crate::catalog::Code;
use crate::doctor::Chain;
use crate::hermes::helper::Program;
use crate::hermes::live::{self, Role};
use crate::links::Case;
use crate::links::finding::list;
use crate::redact::is_secret_name;
use crate::report::{Evidence, Finding, LinkId, Scope};

/// The variables that could explain a difference, as the caller and the process have them.
pub(super) fn differing(case: &Case<'_>, own: &Chain) -> Vec<Evidence> {
    let (shell, process) = (&case.chain.settings.env, &own.settings.env);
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
    let python = |chain: &Chain| chain.install.as_ref().ok().map(|install| install.python.clone());
    let other_install =
        python(own).filter(|_| own.install.iter().zip(&case.chain.install).any(|(a, b)| !a.is_same(b)));
    let install = other_install
        .map(|python| Evidence::new("install", format!("the process runs {}", python.display())));
    live::differences(shell, process)
        .into_iter()
        .filter(|name| live::bears_on_browsing(name))
        .map(describe)
        .chain(install)
        .collect()
}

pub(super) fn different(case: &Case<'_>, standing: &Standing<'_>, cause: &Finding) -> Finding {
    let (live, advice) = (standing.live, &case.advice);
    let differences = differing(case, standing.chain);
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
    .all(differences)
    .all(cause.evidence.clone());

    let (shell, has_same_route) = (case.chain, standing.chain.route.backend == case.chain.route.backend);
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
                folders.filter(|folder| !standing.chain.settings.env.path().contains(folder)).collect();
            path.dedup();
            path.extend(standing.chain.settings.env.path());
            std::env::join_paths(path).map(|path| advice.set_variable("PATH", path)).into_iter().collect()
        }
        _ => Vec::new(),
    };
    let finding = if mend.is_empty() {
        finding
    } else {
        finding
            .remedy(Scope::Config, "Put the setting in .env, which every Hermes process reads, and restart.")
            .run(mend)
    };
    finding.run((live.role == Role::Gateway).then(|| advice.restart_gateway(&live.profile)))
}

/// Both work, but not on the same browser.
pub(super) fn other_route(case: &Case<'_>, standing: &Standing<'_>) -> Option<Finding> {
    let (own, fresh) = (&standing.chain.route, &case.chain.route);
    let summary = format!(
        "{} uses {}, and this shell {}.",
        title(standing.live),
        own.backend.name(),
        fresh.backend.name()
    );
    (own.backend.name() != fresh.backend.name())
        .then(|| Code::GatewayDifferentEnvironment.warn(summary).all(differing(case, standing.chain)))
}
